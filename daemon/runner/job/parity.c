#include "daemon/runner/job/parity.h"

#include <math.h>

#include "daemon/worker/matrix/workload.h"

enum { SHOWN_BYTES = 120, MOST_SEPARATE_OUTPUTS = 64, SKIPPED_ELEMENTS = 256 };

typedef struct {
    const ParityRule *rule;
    GString *place;  /* such as result["x"][3] */
    GString *output; /* the same, without the indexes of arrays and of long lists and maps */
    char *label;     /* the outermost part of `place` */
    GPtrArray *differences;
    GHashTable *by_output; /* those of floats */
} Comparison;

/* How the elements of two arrays differ. */
typedef struct {
    size_t first, furthest, differing;
    double absolute, relative, magnitude;
} Errors;

/* These return false after a difference that is not of floats. */
static bool compare(Comparison *comparison, const Value *reference, const Value *other, int depth);

void parity_free_difference(void *data)
{
    Difference *difference = data;
    g_free(difference->label);
    g_free(difference->message);
    g_free(difference->output);
    g_free(difference);
}

/* Takes both descriptions. */
static Difference *add_difference(Comparison *comparison, char *reference, char *other, const char *remark)
{
    Difference *difference = g_new0(Difference, 1);
    difference->label = g_strdup(comparison->label);
    difference->message =
        g_strdup_printf("%s: %s %s, %s %s%s", comparison->place->str, comparison->rule->reference_name,
                        reference, comparison->rule->other_name, other, remark);
    g_ptr_array_add(comparison->differences, difference);
    g_free(reference);
    g_free(other);
    return difference;
}

static bool differ(Comparison *comparison, char *reference, char *other, const char *remark)
{
    add_difference(comparison, reference, other, remark);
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

/* Returns how far apart two elements are, and sets `*size` to the reference's. */
static long double distance_at(const ParityRule *rule, const Value *reference, const Value *other,
                               size_t index, long double *size)
{
    long double distance = 0;
    bool single = other->type->size_bytes == (other->type->kind == ELEMENT_COMPLEX ? 8 : 4);
    *size = 0;
    for (int part = 0; part < 2; part++) {
        long double a = value_number(reference, index, part), b = value_number(other, index, part);
        /* An expected 0.1 means the float32 nearest to it. */
        if (rule->is_expectation && is_floating(other) && single)
            a = (float)a;
        if (a != b && !(isnan(a) && isnan(b)))
            distance = is_floating(other) && isfinite(a) && isfinite(b) ? hypotl(distance, a - b) : INFINITY;
        if (isfinite(a))
            *size = hypotl(*size, a);
    }
    return distance;
}

static bool same_bytes(const Value *reference, const Value *other, size_t start, size_t count)
{
    size_t size = reference->type->size_bytes;
    return reference->type == other->type &&
           memcmp(reference->data + start * size, other->data + start * size, count * size) == 0;
}

static Errors measure_errors(const ParityRule *rule, const Value *reference, const Value *other)
{
    Errors errors = { 0 };
    double rtol = tolerance_of(&rule->rtol, other->type_name),
           atol = tolerance_of(&rule->atol, other->type_name);
    for (size_t start = 0; start < reference->count; start += SKIPPED_ELEMENTS) {
        size_t end = MIN(start + SKIPPED_ELEMENTS, reference->count);
        if (same_bytes(reference, other, start, end - start))
            continue;
        for (size_t i = start; i < end; i++) {
            long double size, distance = distance_at(rule, reference, other, i, &size);
            if (distance > 0)
                errors.magnitude = fmax(errors.magnitude, (double)size);
            if (distance <= atol + rtol * size)
                continue;
            if (errors.differing++ == 0)
                errors.first = i;
            if ((double)distance > errors.absolute)
                errors.furthest = i;
            errors.absolute = fmax(errors.absolute, (double)distance);
            errors.relative = fmax(errors.relative, size > 0 ? (double)(distance / size) : INFINITY);
        }
    }
    return errors;
}

static void append_index(GString *text, const Value *array, size_t index)
{
    size_t stride = array->count;
    for (size_t i = 0; i < array->dimensions; i++) {
        stride /= array->shape[i];
        g_string_append_printf(text, "[%zu]", index / stride % array->shape[i]);
    }
}

static char *show_errors(const Value *array, const Errors *errors)
{
    g_autofree char *count = g_strdup_printf("%zu of %zu elements differ", errors->differing, array->count);
    if (!is_floating(array))
        return array->count > 1 ? g_strdup_printf(" (%s)", count) : g_strdup("");
    GString *text = g_string_new(" (");
    if (array->count > 1)
        g_string_append_printf(text, "%s; largest ", count);
    g_string_append_printf(text, "error %.3g absolute", errors->absolute);
    if (errors->furthest != errors->first)
        append_index(g_string_append(text, " at "), array, errors->furthest);
    g_string_append_printf(text, ", %.3g relative)", errors->relative);
    return g_string_free(text, false);
}

static Difference *add_elements(Comparison *comparison, const Value *reference, const Value *other,
                                const Errors *errors)
{
    size_t mark = comparison->place->len;
    append_index(comparison->place, reference, errors->first);
    g_autofree char *remark = show_errors(other, errors);
    Difference *difference = add_difference(comparison, show_element(reference, errors->first),
                                            show_element(other, errors->first), remark);
    g_string_truncate(comparison->place, mark);
    return difference;
}

static void add_floats(Comparison *comparison, const Value *reference, const Value *other,
                       const Errors *errors)
{
    g_autofree char *output = g_strconcat(comparison->output->str, " ", other->type_name, NULL);
    Difference *difference = g_hash_table_lookup(comparison->by_output, output);
    if (!difference) {
        difference = add_elements(comparison, reference, other, errors);
        difference->output = g_steal_pointer(&output);
        difference->tolerance_key = tolerance_key(other->type_name);
        /* Types are widened to fewer than 64 bits a number only from 16 or fewer. */
        size_t number_bytes = other->type->size_bytes / (other->type->kind == ELEMENT_COMPLEX ? 2 : 1);
        difference->is_narrow = number_bytes <= (streq(other->type_name, other->type->name) ? 2 : 4);
        g_hash_table_insert(comparison->by_output, difference->output, difference);
    }
    difference->arrays++;
    difference->absolute = fmax(difference->absolute, errors->absolute);
    difference->relative = fmax(difference->relative, errors->relative);
    difference->magnitude = fmax(difference->magnitude, errors->magnitude);
}

static bool compare_arrays(Comparison *comparison, const Value *reference, const Value *other)
{
    bool alike = (streq(reference->type_name, other->type_name) || comparison->rule->is_expectation) &&
                 reference->dimensions == other->dimensions;
    for (size_t i = 0; alike && i < reference->dimensions; i++)
        alike = reference->shape[i] == other->shape[i];
    if (!alike)
        return differ(comparison, show(reference), show(other), "");
    if (same_bytes(reference, other, 0, reference->count))
        return true;

    Errors errors = measure_errors(comparison->rule, reference, other);
    if (errors.differing == 0)
        return true;
    if (is_floating(other))
        add_floats(comparison, reference, other, &errors);
    else
        add_elements(comparison, reference, other, &errors);
    return is_floating(other);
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
    const Value *computed = comparison->rule->is_expectation ? other : reference;
    bool separate = computed->kind == VALUE_LIST && computed->count <= MOST_SEPARATE_OUTPUTS;
    size_t mark = comparison->place->len, output_mark = comparison->output->len;
    for (size_t i = 0; i < length(reference); i++) {
        Value a = item(reference, i), b = item(other, i);
        g_string_append_printf(comparison->place, "[%zu]", i);
        if (separate)
            g_string_append(comparison->output, comparison->place->str + mark);
        if (!compare(comparison, &a, &b, depth + 1))
            return false;
        g_string_truncate(comparison->place, mark);
        g_string_truncate(comparison->output, output_mark);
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

/* Compares what two maps have under a key. Either may be NULL. */
static bool compare_entries(Comparison *comparison, const Value *key, const Value *reference,
                            const Value *other, bool separate, int depth)
{
    size_t mark = comparison->place->len, output_mark = comparison->output->len;
    enter_key(comparison, key, depth);
    if (separate)
        g_string_append(comparison->output, comparison->place->str + mark);
    bool go_on = true;
    if (depth > 0 || !json_object_get(comparison->rule->ignored, comparison->label))
        go_on = reference && other ? compare(comparison, reference, other, depth + 1)
                                   : differ(comparison, show(reference), show(other), "");
    g_string_truncate(comparison->place, mark);
    g_string_truncate(comparison->output, output_mark);
    return go_on || depth == 0;
}

static bool compare_maps(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    bool separate = depth == 0 || reference->count <= MOST_SEPARATE_OUTPUTS;
    size_t matched = 0;
    for (size_t i = 0; i < reference->count; i++) {
        const Value *key = &reference->items[2 * i], *match = map_get(other, key->data, key->size_bytes, i);
        matched += match != NULL;
        if (!compare_entries(comparison, key, key + 1, match, separate, depth))
            return false;
    }
    if (matched == other->count || (depth == 0 && comparison->rule->is_expectation))
        return true;
    for (size_t i = 0; i < other->count; i++) {
        const Value *key = &other->items[2 * i];
        if (!map_get(reference, key->data, key->size_bytes, i) &&
            !compare_entries(comparison, key, NULL, key + 1, separate, depth))
            return false;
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

GPtrArray *parity_differences(const ParityRule *rule, const Outcome *reference, const Outcome *other)
{
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GHashTable) by_output = g_hash_table_new(g_str_hash, g_str_equal);
    Comparison comparison = { .rule = rule,
                              .place = place,
                              .output = output,
                              .differences = g_ptr_array_new_with_free_func(parity_free_difference),
                              .by_output = by_output };
    compare(&comparison, outcome_root(reference), outcome_root(other), 0);
    g_free(comparison.label);
    return comparison.differences;
}

GPtrArray *parity_differences_of_files(const ParityRule *rule, const char *reference_path,
                                       const char *other_path, GError **error)
{
    g_autoptr(Outcome) reference = outcome_load(reference_path, error);
    g_autoptr(Outcome) other = reference ? outcome_load(other_path, error) : NULL;
    return other ? parity_differences(rule, reference, other) : NULL;
}

char *parity_describe(const GPtrArray *differences)
{
    Difference all = { 0 };
    EACH(const Difference, difference, differences) {
        if (!difference->output)
            return g_strdup(difference->message);
        all.arrays += difference->arrays;
        all.absolute = fmax(all.absolute, difference->absolute);
        all.relative = fmax(all.relative, difference->relative);
    }
    if (all.arrays == 0)
        return NULL;
    const Difference *first = differences->pdata[0];
    if (all.arrays == 1)
        return g_strdup(first->message);
    return g_strdup_printf("%s; %zu values differ in all, by up to %.3g absolute, %.3g relative",
                           first->message, all.arrays, all.absolute, all.relative);
}
