/* `${name}` in a spec's fields. `$${` stands for a literal `${`. A variable's value is never expanded again.
 */
#pragma once

#include "schema/util/json.h"

/* `variables` maps names to strings. */
char *template_expand(const char *text, const json_t *variables, GError **error);
/* Whether a shell command mentions `$name` or `${name...}`. */
bool template_command_names(const char *command, const char *name);
