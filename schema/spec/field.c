#include "schema/spec/field.h"

#include <inttypes.h>

#include "schema/spec/template.h"
#include "schema/util/text.h"

const char *field_expand(const Fields *fields, const Node *node, GError **error)
{
    if (!node_check_scalar(node, error))
        return NULL;
    g_autoptr(GError) problem = NULL;
    g_autofree char *text =
        fields->variables ? template_expand(node->text, fields->variables, &problem) : g_strdup(node->text);
    if (problem) {
        node_set_error(node, error, "%s", problem->message);
        return NULL;
    }
    return g_string_chunk_insert_const(fields->strings, text);
}

bool field_text(const Fields *fields, const Node *map, const char *key, const char **value, GError **error)
{
    const Node *node = node_get(map, key);
    if (!node)
        return true;
    const char *text = field_expand(fields, node, error);
    if (!text)
        return false;
    if (!text[strspn(text, " \t\n")])
        return node_fail(node, error, "is empty: give a value, or remove the key");
    *value = text;
    return true;
}

bool field_int(const Fields *fields, const Node *map, const char *key, int64_t min, int64_t max,
               int64_t *value, GError **error)
{
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    return !text || g_ascii_string_to_signed(text, 10, min, max, value, NULL) ||
           node_fail(node_get(map, key), error,
                     "expected a whole number from %" PRId64 " to %" PRId64 ", found \"%s\"", min, max, text);
}

bool field_number(const Fields *fields, const Node *map, const char *key, double min, double *value,
                  GError **error)
{
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    if (!text)
        return true;
    bool percent = g_str_has_suffix(text, "%");
    g_autofree char *digits = g_strndup(text, strlen(text) - percent);
    if (!text_to_number(g_strchomp(digits), value))
        return node_fail(node_get(map, key), error, "expected a number such as 0.5 or 1e-6, found \"%s\"",
                         text);
    if (percent)
        *value /= 100;
    return *value >= min ||
           node_fail(node_get(map, key), error, "must be at least %g, found \"%s\"", min, text);
}

bool field_bool(const Fields *fields, const Node *map, const char *key, bool *value, GError **error)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", NULL };
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    if (!text)
        return true;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    int index = text_index(lower, words);
    if (index < 0)
        return node_fail(node_get(map, key), error, "expected true or false, found \"%s\"", text);
    *value = index % 2;
    return true;
}

bool field_duration(const Fields *fields, const Node *map, const char *key, int64_t *value_ns, GError **error)
{
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    return !text || (text_to_duration(text, value_ns) && *value_ns > 0) ||
           node_fail(node_get(map, key), error, "expected a duration such as 90s, 10m or 2h, found \"%s\"",
                     text);
}

bool field_size(const Fields *fields, const Node *map, const char *key, int64_t *value_bytes, GError **error)
{
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    return !text || text_to_size(text, value_bytes) ||
           node_fail(node_get(map, key), error, "expected a size such as 500M or 10G, found \"%s\"", text);
}

bool field_choice(const Fields *fields, const Node *map, const char *key, const char *const *choices,
                  int *value, GError **error)
{
    const char *text = NULL;
    if (!field_text(fields, map, key, &text, error))
        return false;
    if (!text)
        return true;
    *value = text_index(text, choices);
    return *value >= 0 || node_fail_unknown(node_get(map, key), "value", text, choices, error);
}

bool field_list(const Fields *fields, const Node *map, const char *key, GPtrArray *values, GError **error)
{
    g_autoptr(GPtrArray) nodes = node_scalars(node_get(map, key), error);
    if (!nodes)
        return false;
    EACH(const Node, node, nodes) {
        const char *text = field_expand(fields, node, error);
        if (!text)
            return false;
        g_ptr_array_add(values, (void *)text);
    }
    return true;
}
