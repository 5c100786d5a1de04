#include "daemon/runner/job/outcome.h"

#include <float.h>
#include <math.h>

#include "schema/util/text.h"

G_STATIC_ASSERT(LDBL_MANT_DIG >= 64);

enum { MAX_DEPTH = 256, MAX_HEADER_BYTES = 1024 };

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

static bool parse_array(Outcome *outcome, Value *value, char **words)
{
    char *colon = words[0] ? strchr(words[0], ':') : NULL;
    if (colon)
        *colon = '\0';
    for (size_t i = 0; i < ELEMENT_N_TYPES; i++)
        if (streq(words[0], element_types[i].name))
            value->type = &element_types[i];
    if (!value->type || (colon && !text_is_identifier(colon + 1)))
        return false;
    value->type_name = value->type->name;
    if (colon) {
        value->type_name = g_strdup(colon + 1);
        g_ptr_array_add(outcome->allocations, (void *)value->type_name);
    }
    value->dimensions = g_strv_length(words + 1);
    size_t *shape = value->dimensions ? allocate(outcome, value->dimensions, sizeof *shape) : NULL;
    value->shape = shape;
    value->count = 1;
    for (size_t i = 0; i < value->dimensions; i++)
        if (!to_size(words[i + 1], &shape[i]) || !g_size_checked_mul(&value->count, value->count, shape[i]))
            return false;
    return g_size_checked_mul(&value->size_bytes, value->count, value->type->size_bytes) &&
           take_content(outcome, value);
}

static bool parse_value(Outcome *outcome, Value *value, int depth)
{
    static const char *const kinds[] = { "none", "text", "bytes", "integer", "array", "list", "map", NULL };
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
    if (kind == VALUE_NONE)
        return true;
    if (kind == VALUE_ARRAY)
        return parse_array(outcome, value, words + 1);
    if (kind != VALUE_LIST && kind != VALUE_MAP)
        return to_size(words[1], &value->size_bytes) && take_content(outcome, value);

    if (!to_size(words[1], &value->count) || value->count > left / strlen("none\n"))
        return false;
    size_t items = kind == VALUE_MAP ? 2 * value->count : value->count;
    value->items = allocate(outcome, items, sizeof *value->items);
    for (size_t i = 0; i < items; i++)
        if (!parse_value(outcome, &value->items[i], depth + 1) ||
            (kind == VALUE_MAP && i % 2 == 0 && value->items[i].kind != VALUE_TEXT))
            return false;
    return true;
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

/* IEEE 754 binary16 has 10 bits of fraction; bfloat16 has 7. */
static double short_float(uint16_t bits, int fraction_bits)
{
    int all_ones = 0x7fff >> fraction_bits, exponent = bits >> fraction_bits & all_ones;
    int fraction = bits & ((1 << fraction_bits) - 1), bias = all_ones / 2;
    double size = exponent == all_ones ? (fraction ? NAN : INFINITY)
                  : exponent == 0      ? ldexp(fraction, 1 - bias - fraction_bits)
                                  : ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
    return bits >> 15 ? -size : size;
}

long double value_number(const Value *array, size_t index, int part)
{
    const ElementType *type = array->type;
    if (part && type->kind != ELEMENT_COMPLEX)
        return 0;
    size_t size = type->kind == ELEMENT_COMPLEX ? type->size_bytes / 2 : type->size_bytes;
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } as = { .u64 = 0 };
    memcpy(&as, array->data + index * type->size_bytes + (size_t)part * size, size);
    if (type->kind == ELEMENT_SIGNED)
        return size == 1 ? as.i8 : size == 2 ? as.i16 : size == 4 ? as.i32 : as.i64;
    if (type->kind == ELEMENT_UNSIGNED || type->kind == ELEMENT_BOOL)
        return size == 1 ? as.u8 : size == 2 ? as.u16 : size == 4 ? as.u32 : as.u64;
    return size == 2   ? short_float(as.u16, streq(type->name, "float16") ? 10 : 7)
           : size == 4 ? as.f32
                       : as.f64;
}
