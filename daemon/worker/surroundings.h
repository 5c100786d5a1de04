/* The current folder and the environment, which no case inherits from another. */
#pragma once

void surroundings_save(void);
void surroundings_restore(void);
