/* Finds the compiled program in a shell command, since gdb stays with one process. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* The words of a command, as the shell expands them, if it only starts one compiled program; or
 * NULL. */
GStrv words_of_program(const PlacedVariant *placed, const char *command, char **env);
/* The command with `exec` before the last program that it names by a path or a variable, where that
 * is no script and stands in no pipeline; or NULL. */
char *words_with_exec(const PlacedVariant *placed, const char *command, char **env);
