#include "daemon/runner/job/outcome.h"

#include "schema/util/text.h"

enum { MAX_DEPTH = 500, MAX_HEADER_BYTES = 1024 };

/* NumPy's names for long double, which native workloads lack. */
static const ElementType long_types[] = { { "float128", ELEMENT_FLOAT, 16 },
                                          { "complex256", ELEMENT_COMPLEX, 32 } };

struct Outcome {
    GBytes *bytes;
    GPtrArray *allocations;
    Value root;
    const char *next, *end;
};

static void *allocate(Outcome *outcome, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count + 1, size);
    g_ptr_array_add(outcome->allocations, memory);
    return memory;
}

static bool to_size(const char *text, size_t *size)
{
    guint64 number = 0;
    bool valid = text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXSSIZE, &number, NULL);
    *size = number;
    return valid;
}

static bool take_content(Outcome *outcome, Value *value)
{
    if (value->size_bytes > (size_t)(outcome->end - outcome->next))
        return false;
    value->data = outcome->next;
    outcome->next += value->size_bytes;
    return true;
}

static bool parse_value(Outcome *outcome, Value *value, int depth);

static const ElementType *find_type(const char *name)
{
    for (size_t i = 0; i < ELEMENT_N_TYPES; i++)
        if (streq(name, element_types[i].name))
            return &element_types[i];
    for (size_t i = 0; i < G_N_ELEMENTS(long_types); i++)
        if (streq(name, long_types[i].name))
            return &long_types[i];
    return NULL;
}

/* Sets `*total` to the number of elements that the shape has room for. */
static bool parse_shape(Outcome *outcome, Value *value, char **words, size_t *total)
{
    value->dimensions = g_strv_length(words);
    *total = 1;
    if (value->dimensions == 0)
        return true;
    size_t *shape = allocate(outcome, value->dimensions, sizeof *shape);
    for (size_t i = 0; i < value->dimensions; i++)
        if (!to_size(words[i], &shape[i]) || !g_size_checked_mul(total, *total, shape[i]))
            return false;
    value->length = shape[0];
    value->inner_shape = shape + 1;
    return true;
}

static bool parse_array(Outcome *outcome, Value *value, char **words)
{
    char *colon = words[0] ? strchr(words[0], ':') : NULL;
    if (colon)
        *colon = '\0';
    value->type = find_type(words[0]);
    if (!value->type || (colon && !text_is_identifier(colon + 1)))
        return false;
    value->type_name = value->type->name;
    if (colon) {
        value->type_name = g_strdup(colon + 1);
        g_ptr_array_add(outcome->allocations, (void *)value->type_name);
    }
    return parse_shape(outcome, value, words + 1, &value->count) &&
           g_size_checked_mul(&value->size_bytes, value->count, value->type->size_bytes) &&
           take_content(outcome, value);
}

/* NULL if they are damaged. */
static Value *parse_values(Outcome *outcome, size_t count, int depth)
{
    if (count > (size_t)(outcome->end - outcome->next) / strlen("none\n"))
        return NULL;
    Value *values = allocate(outcome, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        if (!parse_value(outcome, &values[i], depth + 1))
            return NULL;
    return values;
}

static bool parse_container(Outcome *outcome, Value *value, const char *count, int depth)
{
    if (!to_size(count, &value->length))
        return false;
    bool is_map = value->kind == VALUE_MAP;
    value->items = parse_values(outcome, is_map ? 2 * value->length : value->length, depth);
    for (size_t i = 0; value->items && is_map && i < value->length; i++)
        if (value_key(value, i)->kind != VALUE_TEXT)
            return false;
    return value->items != NULL;
}

static bool is_vector(const Value *value, const char *type_name)
{
    return value->kind == VALUE_ARRAY && value->dimensions == 1 && streq(value->type->name, type_name);
}

static size_t size_at(const Value *vector, size_t index)
{
    uint64_t number;
    memcpy(&number, vector->data + index * sizeof number, sizeof number);
    return number;
}

static bool parse_sparse(Outcome *outcome, Value *value, char **words, int depth)
{
    const Value *parts = parse_values(outcome, 2, depth);
    if (!parts || !is_vector(&parts[0], "int64") || parts[1].kind != VALUE_ARRAY ||
        parts[1].count != parts[0].count)
        return false;
    *value = parts[1];
    value->kind = VALUE_SPARSE;
    size_t total, *positions = allocate(outcome, value->count, sizeof *positions);
    value->positions = positions;
    if (!parse_shape(outcome, value, words, &total))
        return false;
    for (size_t i = 0; i < value->count; i++) {
        positions[i] = size_at(&parts[0], i);
        if (positions[i] >= total || (i > 0 && positions[i] <= positions[i - 1]))
            return false;
    }
    return true;
}

static bool parse_lists(Outcome *outcome, Value *value, int depth)
{
    const Value *parts = parse_values(outcome, 2, depth);
    if (!parts || !is_vector(&parts[0], "int64"))
        return false;
    value->length = parts[0].length;
    value->items = &parts[1];
    size_t *starts = allocate(outcome, value->length + 1, sizeof *starts);
    value->positions = starts;
    for (size_t i = 0; i < value->length; i++)
        if (!g_size_checked_add(&starts[i + 1], starts[i], size_at(&parts[0], i)))
            return false;
    if (parts[1].kind == VALUE_TEXT || parts[1].kind == VALUE_BYTES)
        return starts[value->length] == parts[1].size_bytes;
    return value_is_sequence(&parts[1]) && starts[value->length] == parts[1].length;
}

static bool is_column(const Value *value, size_t length)
{
    return value_is_sequence(value) && value->length == length;
}

static bool parse_choices(Outcome *outcome, Value *value, int depth)
{
    const Value *parts = parse_values(outcome, 2, depth);
    if (!parts || !is_vector(&parts[0], "uint8") || parts[1].kind != VALUE_LIST ||
        parts[1].length > UINT8_MAX)
        return false;
    value->length = parts[0].length;
    value->data = parts[0].data;
    value->items = parts[1].items;
    size_t taken[UINT8_MAX] = { 0 }, *positions = allocate(outcome, value->length, sizeof *positions);
    value->positions = positions;
    for (size_t i = 0; i < value->length; i++) {
        guchar choice = (guchar)value->data[i];
        if (choice >= parts[1].length)
            return false;
        positions[i] = taken[choice]++;
    }
    for (size_t i = 0; i < parts[1].length; i++)
        if (value->items[i].kind != VALUE_NONE && !is_column(&value->items[i], taken[i]))
            return false;
    return true;
}

static bool parse_records(Outcome *outcome, Value *value, const char *count, int depth)
{
    const Value *fields = parse_values(outcome, 1, depth);
    if (!fields || !to_size(count, &value->length) ||
        (fields->kind != VALUE_MAP && fields->kind != VALUE_LIST))
        return false;
    value->items = fields;
    for (size_t i = 0; i < fields->length; i++) {
        Value column = fields->kind == VALUE_MAP ? value_entry(fields, i) : value_item(fields, i);
        if (!is_column(&column, value->length))
            return false;
    }
    return true;
}

static bool parse_object(Outcome *outcome, Value *value, int depth)
{
    value->data = outcome->next;
    value->items = parse_values(outcome, OBJECT_N_ITEMS, depth);
    value->size_bytes = (size_t)(outcome->next - value->data);
    return value->items && value->items[OBJECT_TITLE].kind == VALUE_TEXT &&
           value->items[OBJECT_FACTS].kind == VALUE_MAP;
}

static bool parse_value(Outcome *outcome, Value *value, int depth)
{
    static const char *const kinds[] = { "none",    "text",   "bytes",    "integer",   "array",
                                         "sparse",  "list",   "map",      "lists",     "choices",
                                         "records", "object", "labelled", "converted", NULL };
    size_t left = (size_t)(outcome->end - outcome->next);
    const char *newline = left ? memchr(outcome->next, '\n', MIN(left, MAX_HEADER_BYTES)) : NULL;
    if (!newline || depth > MAX_DEPTH)
        return false;
    g_autofree char *header = g_strndup(outcome->next, (size_t)(newline - outcome->next));
    g_auto(GStrv) words = g_strsplit(header, " ", -1);
    outcome->next = newline + 1;
    int kind = text_index(words[0], kinds);
    if (kind < 0)
        return false;
    value->kind = (ValueKind)kind;
    switch (value->kind) {
    case VALUE_NONE:
        return true;
    case VALUE_TEXT:
    case VALUE_BYTES:
    case VALUE_INTEGER:
        return to_size(words[1], &value->size_bytes) && take_content(outcome, value);
    case VALUE_ARRAY:
        return parse_array(outcome, value, words + 1);
    case VALUE_SPARSE:
        return parse_sparse(outcome, value, words + 1, depth);
    case VALUE_LIST:
    case VALUE_MAP:
        return parse_container(outcome, value, words[1], depth);
    case VALUE_LISTS:
        return parse_lists(outcome, value, depth);
    case VALUE_CHOICES:
        return parse_choices(outcome, value, depth);
    case VALUE_RECORDS:
        return parse_records(outcome, value, words[1], depth);
    case VALUE_OBJECT:
    case VALUE_LABELLED:
    case VALUE_CONVERTED:
        return parse_object(outcome, value, depth);
    }
    return false;
}

Outcome *outcome_parse(GBytes *bytes, GError **error)
{
    g_autoptr(Outcome) outcome = g_new0(Outcome, 1);
    size_t size;
    outcome->bytes = g_bytes_ref(bytes);
    outcome->allocations = g_ptr_array_new_with_free_func(g_free);
    outcome->next = g_bytes_get_data(bytes, &size);
    outcome->end = size ? outcome->next + size : outcome->next;
    if (!parse_value(outcome, &outcome->root, 0) || outcome->root.kind != VALUE_MAP ||
        outcome->next != outcome->end)
        return fail_null(error, ERROR_FAILED, "a worker wrote a damaged outcome");
    return g_steal_pointer(&outcome);
}

Outcome *outcome_load(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    return bytes ? outcome_parse(bytes, error) : NULL;
}

void outcome_free(Outcome *outcome)
{
    if (!outcome)
        return;
    g_bytes_unref(outcome->bytes);
    g_ptr_array_unref(outcome->allocations);
    g_free(outcome);
}

const Value *outcome_root(const Outcome *outcome)
{
    return &outcome->root;
}
