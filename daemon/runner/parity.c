#include "daemon/runner/parity.h"

#include <math.h>

#include "daemon/worker/matrix/workload.h"

enum { SHOWN_BYTES = 120 };

typedef struct {
    const ParityRule *rule;
    GString *place; /* such as result["x"][3] */
    char *message;
    char *label; /* the outermost part of `place` */
} Comparison;

static bool compare(Comparison *comparison, const Value *reference, const Value *other, int depth);

/* Takes both descriptions. */
static bool differ(Comparison *comparison, char *reference, char *other, const char *remark)
{
    comparison->message =
        g_strdup_printf("%s: %s %s, %s %s%s", comparison->place->str, comparison->rule->reference_name,
                        reference, comparison->rule->other_name, other, remark);
    g_free(reference);
    g_free(other);
    return false;
}

static bool is_floating(const Value *array)
{
    return array->type->kind == ELEMENT_FLOAT || array->type->kind == ELEMENT_COMPLEX;
}

/* The fewest digits that tell this number from its neighbours. */
static void append_float(GString *text, double number, bool single)
{
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        double read = g_ascii_strtod(digits, NULL);
        if (single ? (float)read == (float)number : read == number)
            break;
    }
    g_string_append(text, isnan(number) ? "NaN" : digits);
}

static char *show_element(const Value *array, size_t index)
{
    const ElementType *type = array->type;
    const char *bytes = array->data + index * type->size_bytes;
    long double real = value_number(array, index, 0), imaginary = value_number(array, index, 1);
    bool single = type->size_bytes <= (type->kind == ELEMENT_COMPLEX ? 8 : 4);
    GString *text = g_string_new(NULL);
    if (type->kind == ELEMENT_BOOL && real <= 1)
        g_string_append(text, real != 0 ? "true" : "false");
    else if (is_floating(array))
        append_float(text, (double)real, single);
    else
        g_string_printf(text, "%.0Lf", real);
    if (type->kind == ELEMENT_COMPLEX) {
        g_string_append(text, signbit(imaginary) ? "" : "+");
        append_float(text, (double)imaginary, single);
        g_string_append_c(text, 'i');
    }
    size_t poisoned = 0;
    while (poisoned < type->size_bytes && bytes[poisoned] == MX_POISON)
        poisoned++;
    if (poisoned == type->size_bytes && poisoned > 1)
        g_string_append(text, " (never written)");
    return g_string_free(text, false);
}

static char *show_text(const char *data, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(data, (gssize)MIN(size, SHOWN_BYTES));
    return g_strdup_printf("\"%s%s\"", valid, size > SHOWN_BYTES ? "..." : "");
}

static const Value *map_get(const Value *map, const char *key, size_t size, size_t hint)
{
    for (size_t i = 0; i < map->count; i++) {
        const Value *candidate = &map->items[2 * ((i + hint) % map->count)];
        if (candidate->size_bytes == size && memcmp(candidate->data, key, size) == 0)
            return candidate + 1;
    }
    return NULL;
}

static char *show(const Value *value)
{
    switch (value ? value->kind : VALUE_NONE) {
    case VALUE_NONE:
        return g_strdup(value ? "none" : "lacks it");
    case VALUE_TEXT:
    case VALUE_INTEGER:
        return show_text(value->data, value->size_bytes);
    case VALUE_BYTES:
        return g_strdup_printf("%zu bytes", value->size_bytes);
    case VALUE_LIST:
        return g_strdup_printf("a list of %zu", value->count);
    case VALUE_MAP: {
        const Value *message = map_get(value, "message", strlen("message"), 0);
        return message ? show(message) : g_strdup_printf("a map of %zu", value->count);
    }
    case VALUE_ARRAY:
        break;
    }
    GString *text = g_string_new(value->type_name);
    for (size_t i = 0; i < value->dimensions; i++)
        g_string_append_printf(text, "[%zu]", value->shape[i]);
    if (value->dimensions == 0) {
        g_autofree char *element = show_element(value, 0);
        g_string_append_printf(text, " %s", element);
    }
    return g_string_free(text, false);
}

static bool numbers_agree(const ParityRule *rule, const Value *reference, const Value *other, size_t index)
{
    long double distance = 0, size = 0;
    bool single = other->type->size_bytes == (other->type->kind == ELEMENT_COMPLEX ? 8 : 4);
    for (int part = 0; part < 2; part++) {
        long double a = value_number(reference, index, part), b = value_number(other, index, part);
        /* An expected 0.1 means the float32 nearest to it. */
        if (rule->is_expectation && is_floating(other) && single)
            a = (float)a;
        if (a != b && !(isnan(a) && isnan(b))) {
            if (!is_floating(other) || !isfinite(a) || !isfinite(b))
                return false;
            distance = hypotl(distance, a - b);
        }
        if (isfinite(a))
            size = hypotl(size, a);
    }
    return distance <= rule->atol + rule->rtol * size;
}

static bool compare_arrays(Comparison *comparison, const Value *reference, const Value *other)
{
    bool alike = (streq(reference->type_name, other->type_name) || comparison->rule->is_expectation) &&
                 reference->dimensions == other->dimensions;
    for (size_t i = 0; alike && i < reference->dimensions; i++)
        alike = reference->shape[i] == other->shape[i];
    if (!alike)
        return differ(comparison, show(reference), show(other), "");
    if (reference->type == other->type && memcmp(reference->data, other->data, reference->size_bytes) == 0)
        return true;

    size_t first = 0, differing = 0;
    for (size_t i = 0; i < reference->count; i++)
        if (!numbers_agree(comparison->rule, reference, other, i) && differing++ == 0)
            first = i;
    if (differing == 0)
        return true;
    size_t stride = reference->count;
    for (size_t i = 0; i < reference->dimensions; i++) {
        stride /= reference->shape[i];
        g_string_append_printf(comparison->place, "[%zu]", first / stride % reference->shape[i]);
    }
    g_autofree char *remark =
        reference->count > 1 ? g_strdup_printf(" (%zu of %zu elements differ)", differing, reference->count)
                             : g_strdup("");
    return differ(comparison, show_element(reference, first), show_element(other, first), remark);
}

static char *show_line(const Value *text, size_t start)
{
    if (start >= text->size_bytes)
        return g_strdup("ends here");
    const char *end = memchr(text->data + start, '\n', text->size_bytes - start);
    return show_text(text->data + start, end ? (size_t)(end - text->data) - start : text->size_bytes - start);
}

static char *show_byte(const Value *bytes, size_t index)
{
    return index < bytes->size_bytes ? g_strdup_printf("0x%02x", (guchar)bytes->data[index])
                                     : g_strdup("ends here");
}

static bool compare_strings(Comparison *comparison, const Value *reference, const Value *other)
{
    size_t common = MIN(reference->size_bytes, other->size_bytes), at = 0, line = 1, start = 0;
    for (; at < common && reference->data[at] == other->data[at]; at++) {
        line += reference->data[at] == '\n';
        start = reference->data[at] == '\n' ? at + 1 : start;
    }
    if (at == reference->size_bytes && at == other->size_bytes)
        return true;
    if (reference->kind == VALUE_BYTES) {
        g_string_append_printf(comparison->place, "[%zu]", at);
        return differ(comparison, show_byte(reference, at), show_byte(other, at), "");
    }
    if (line > 1 || memchr(reference->data, '\n', reference->size_bytes) ||
        memchr(other->data, '\n', other->size_bytes))
        g_string_append_printf(comparison->place, ", line %zu", line);
    if (at - start > SHOWN_BYTES / 2) {
        g_string_append_printf(comparison->place, ", from byte %zu", at - start);
        start = at;
    }
    bool only_newline = at == common && (at < other->size_bytes ? other : reference)->data[at] == '\n';
    return differ(comparison, show_line(reference, start), show_line(other, start),
                  only_newline ? " (only one goes on to another line)" : "");
}

static bool is_sequence(const Value *value)
{
    return value->kind == VALUE_LIST || (value->kind == VALUE_ARRAY && value->dimensions > 0);
}

static size_t length(const Value *sequence)
{
    return sequence->kind == VALUE_LIST ? sequence->count : sequence->shape[0];
}

static Value item(const Value *sequence, size_t index)
{
    if (sequence->kind == VALUE_LIST)
        return sequence->items[index];
    Value row = *sequence;
    row.count /= sequence->shape[0];
    row.size_bytes /= sequence->shape[0];
    row.data += index * row.size_bytes;
    row.dimensions--;
    row.shape++;
    return row;
}

static bool compare_sequences(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (length(reference) != length(other))
        return differ(comparison, show(reference), show(other), "");
    size_t mark = comparison->place->len;
    for (size_t i = 0; i < length(reference); i++) {
        Value a = item(reference, i), b = item(other, i);
        g_string_append_printf(comparison->place, "[%zu]", i);
        if (!compare(comparison, &a, &b, depth + 1))
            return false;
        g_string_truncate(comparison->place, mark);
    }
    return true;
}

static void enter_key(Comparison *comparison, const Value *key, int depth)
{
    g_autofree char *name = g_utf8_make_valid(key->data, (gssize)key->size_bytes);
    /* Workers write a key that is not text, such as 3, as <3>. */
    bool bracketed = name[0] == '<' && g_str_has_suffix(name, ">");
    if (depth == 0) {
        g_free(comparison->label);
        comparison->label = g_strdup(name);
    }
    if (depth == 0)
        g_string_append(comparison->place, name);
    else if (streq(comparison->place->str, "error"))
        g_string_append_printf(comparison->place, " %s", name);
    else if (bracketed)
        g_string_append_printf(comparison->place, "[%.*s]", (int)strlen(name) - 2, name + 1);
    else
        g_string_append_printf(comparison->place, "[\"%s\"]", name);
}

static bool compare_maps(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    size_t mark = comparison->place->len;
    for (size_t i = 0; i < reference->count; i++) {
        const Value *key = &reference->items[2 * i], *match = map_get(other, key->data, key->size_bytes, i);
        enter_key(comparison, key, depth);
        bool ignored = depth == 0 && json_object_get(comparison->rule->ignored, comparison->label);
        if (!match && !ignored)
            return differ(comparison, show(key + 1), show(NULL), "");
        if (!ignored && !compare(comparison, key + 1, match, depth + 1))
            return false;
        g_string_truncate(comparison->place, mark);
    }
    if (other->count == reference->count || (depth == 0 && comparison->rule->is_expectation))
        return true;
    for (size_t i = 0; i < other->count; i++) {
        const Value *key = &other->items[2 * i];
        if (!map_get(reference, key->data, key->size_bytes, i)) {
            enter_key(comparison, key, depth);
            return differ(comparison, show(NULL), show(key + 1), "");
        }
    }
    return true;
}

static bool compare(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (reference->kind == VALUE_ARRAY && other->kind == VALUE_ARRAY)
        return compare_arrays(comparison, reference, other);
    if (is_sequence(reference) && is_sequence(other))
        return compare_sequences(comparison, reference, other, depth);
    if (reference->kind != other->kind)
        return differ(comparison, show(reference), show(other), "");
    if (reference->kind == VALUE_MAP)
        return compare_maps(comparison, reference, other, depth);
    return reference->kind == VALUE_NONE || compare_strings(comparison, reference, other);
}

char *parity_compare(const ParityRule *rule, const Outcome *reference, const Outcome *other)
{
    char *first = NULL;
    for (bool again = true; again;) {
        g_autoptr(GString) place = g_string_new(NULL);
        Comparison comparison = { rule, place, NULL, NULL };
        compare(&comparison, outcome_root(reference), outcome_root(other), 0);
        g_autofree char *label = comparison.label;
        g_autofree char *message = comparison.message;
        again = message && rule->learn && !json_object_get(rule->ignored, label) &&
                json_object_set_new(rule->ignored, label, json_true()) == 0;
        if (!first)
            first = g_steal_pointer(&message);
    }
    return first;
}
