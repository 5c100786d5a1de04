#include "schema/spec/parts.h"

#include "schema/util/text.h"

const char *spec_keep_place(Spec *spec, const Node *node)
{
    g_autofree char *place = node_place(node);
    return spec_keep(spec, place);
}

bool spec_check_variable_name(const Node *key, GError **error)
{
    if (!text_is_identifier(key->text))
        return node_fail(key, error, "\"%s\" cannot name a variable: use letters, digits and _", key->text);
    if (g_str_has_prefix(key->text, "MATRIX_"))
        return node_fail(key, error, "\"%s\": names that start with MATRIX_ are built in; choose another",
                         key->text);
    return true;
}
