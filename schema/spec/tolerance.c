#include "schema/spec/tolerance.h"

static const char *const keys[] = { "float4",    "float6",     "float8",     "float16",   "bfloat16",
                                    "float32",   "float64",    "float128",   "complex32", "bcomplex32",
                                    "complex64", "complex128", "complex256", "default",   NULL };
G_STATIC_ASSERT(G_N_ELEMENTS(keys) == TOLERANCE_N_TYPES + 2);

bool tolerance_read(const Fields *fields, const Node *map, const char *key, Tolerance *tolerance,
                    GError **error)
{
    const Node *types = node_get(map, key);
    if (!types || types->kind != NODE_MAP)
        return field_number(fields, map, key, 0, &tolerance->usual, error);
    if (!node_check_map(types, keys, error) ||
        !field_number(fields, types, "default", 0, &tolerance->usual, error))
        return false;
    for (size_t i = 0; i < TOLERANCE_N_TYPES; i++) {
        tolerance->by_type[i].given = node_get(types, keys[i]) != NULL;
        if (!field_number(fields, types, keys[i], 0, &tolerance->by_type[i].value, error))
            return false;
    }
    return true;
}

/* TOLERANCE_N_TYPES for a type that has no key. What follows an underscore tells formats of one width apart.
 */
static size_t position_of(const char *type_name)
{
    size_t length = strcspn(type_name, "_");
    for (size_t i = 0; i < TOLERANCE_N_TYPES; i++)
        if (strncmp(type_name, keys[i], length) == 0 && keys[i][length] == '\0')
            return i;
    return TOLERANCE_N_TYPES;
}

const char *tolerance_key(const char *type_name)
{
    return keys[position_of(type_name)];
}

double tolerance_of(const Tolerance *tolerance, const char *type_name)
{
    size_t position = position_of(type_name);
    bool given = position < TOLERANCE_N_TYPES && tolerance->by_type[position].given;
    return given ? tolerance->by_type[position].value : tolerance->usual;
}

bool tolerance_is_zero(const Tolerance *tolerance)
{
    for (size_t i = 0; i < TOLERANCE_N_TYPES; i++)
        if (tolerance->by_type[i].value > 0)
            return false;
    return tolerance->usual == 0;
}

json_t *tolerance_describe_types(const Tolerance *tolerance)
{
    g_autoptr(json_t) types = json_object();
    for (size_t i = 0; i < TOLERANCE_N_TYPES; i++)
        if (tolerance->by_type[i].given)
            json_object_set_new(types, keys[i], json_real(tolerance->by_type[i].value));
    return json_object_size(types) ? g_steal_pointer(&types) : NULL;
}
