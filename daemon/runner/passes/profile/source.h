/* Whether a function's source differs between two variants. */
#pragma once

#include "daemon/runner/passes/profile/contrast.h"

/* The definition that starts at that line, from 1, to its end; NULL if there is none. */
char *source_definition(const char *text, int line, bool is_python);
/* Unknown unless both variants' files can be found. */
Maybe source_is_touched(const Function *function, const Places *places);
