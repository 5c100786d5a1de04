/* A command's products: the files in its folder that are part of its outcome. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Reads the case's list. Returns false if no variant has made one yet. With `removable`, the folder is not
 * the user's own. */
bool products_load(const char *list_path, bool removable);

/* To make the list: look, run the command, and if products_find() finds any, run it again and confirm. */
void products_look(void);
bool products_find(void);
/* Returns the name of a file that was left out because its content changed, or NULL. */
const char *products_confirm(void);
void products_save(const char *list_path);

size_t products_count(void);
/* Removes those that the command made. A call after this has to write each one, or it lacks it. */
void products_clear(void);
uint64_t products_digest(uint64_t digest);
/* One key and value for each. */
void products_emit(FILE *file);
