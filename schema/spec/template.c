#include "schema/spec/template.h"

#include "schema/util/text.h"

static char *unknown_variable(const char *name, const json_t *variables, GError **error)
{
    g_autofree const char **names = json_keys(variables);
    g_autofree char *message = text_unknown("variable", name, names);
    return fail_null(error, ERROR_INPUT, "%s%s", message,
                     text_nearest(name, names) ? ""
                                               : " (declare it under vars, or write $${ for a literal ${)");
}

char *template_expand(const char *text, const json_t *variables, GError **error)
{
    enum { MAX_BYTES = 1 << 20 };
    g_autoptr(GString) result = g_string_new(NULL);
    while (*text) {
        if (strncmp(text, "$${", 3) == 0) {
            g_string_append(result, "${");
            text += 3;
        } else if (strncmp(text, "${", 2) == 0) {
            const char *end = strchr(text, '}');
            if (!end)
                return fail_null(error, ERROR_INPUT, "\"${\" is never closed: write $${ for a literal ${");
            g_autofree char *name = g_strndup(text + 2, (size_t)(end - text - 2));
            const char *value = json_get_text(variables, name);
            if (!value)
                return unknown_variable(name, variables, error);
            g_string_append(result, value);
            if (result->len > MAX_BYTES)
                return fail_null(error, ERROR_INPUT, "variables expand this past the limit of 1 MiB");
            text = end + 1;
        } else {
            g_string_append_c(result, *text++);
        }
    }
    return g_strdup(result->str);
}

bool template_command_names(const char *command, const char *name)
{
    /* Arithmetic, as in $((name + 1)), needs no dollar sign. */
    g_autofree char *pattern = g_strdup_printf("\\$(\\{#?|\\(\\((?:(?!\\)\\)).)*\\b)?%s\\b", name);
    return g_regex_match_simple(pattern, command, 0, 0);
}
