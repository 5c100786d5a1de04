#include "daemon/runner/job/elements.h"

#include <math.h>

enum { SKIPPED_ELEMENTS = 256 };

/* Fills `merged` with the places that either array stores, and returns how many. */
static size_t merge_positions(const Value *a, const Value *b, size_t *merged)
{
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count; count++) {
        size_t of_a = i < a->count ? a->positions[i] : SIZE_MAX,
               of_b = j < b->count ? b->positions[j] : SIZE_MAX;
        merged[count] = MIN(of_a, of_b);
        i += of_a == merged[count];
        j += of_b == merged[count];
    }
    return count;
}

/* The elements at `count` places, which include all that are stored. NULL is every place. */
static Value spread_out(const Value *array, const size_t *positions, size_t count, GPtrArray *allocations)
{
    if (array->kind != VALUE_SPARSE)
        return *array;
    size_t size = array->type->size_bytes;
    char *data = g_malloc0_n(count + 1, size);
    g_ptr_array_add(allocations, data);
    for (size_t from = 0, to = 0; from < array->count; from++) {
        while ((positions ? positions[to] : to) != array->positions[from])
            to++;
        memcpy(data + to * size, array->data + from * size, size);
    }
    Value dense = *array;
    dense.kind = VALUE_ARRAY;
    dense.data = data;
    dense.count = count;
    dense.size_bytes = count * size;
    dense.positions = positions;
    return dense;
}

Aligned elements_align(const Value *reference, const Value *other)
{
    if (reference->kind != VALUE_SPARSE && other->kind != VALUE_SPARSE)
        return (Aligned){ *reference, *other, NULL };
    GPtrArray *allocations = g_ptr_array_new_with_free_func(g_free);
    size_t *positions = NULL, count = 1;
    if (reference->kind == other->kind) {
        positions = g_new(size_t, reference->count + other->count + 1);
        g_ptr_array_add(allocations, positions);
        count = merge_positions(reference, other, positions);
    } else {
        const Value *sparse = reference->kind == VALUE_SPARSE ? reference : other;
        for (size_t i = 0; i < sparse->dimensions; i++)
            count *= value_extent(sparse, i);
    }
    return (Aligned){ spread_out(reference, positions, count, allocations),
                      spread_out(other, positions, count, allocations), allocations };
}

void elements_clear_aligned(Aligned *aligned)
{
    g_clear_pointer(&aligned->allocations, g_ptr_array_unref);
}

long double elements_distance(const ParityRule *rule, const Value *reference, const Value *other,
                              size_t index, long double *size)
{
    long double distance = 0;
    bool single = value_number_bytes(other) == sizeof(float);
    *size = 0;
    for (int part = 0; part < 2; part++) {
        long double a = value_number(reference, index, part), b = value_number(other, index, part);
        /* An expected 0.1 means the float32 nearest to it. */
        if (rule->is_expectation && value_is_floating(other) && single)
            a = (float)a;
        if (a != b && !(isnan(a) && isnan(b)))
            distance =
                value_is_floating(other) && isfinite(a) && isfinite(b) ? hypotl(distance, a - b) : INFINITY;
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

Errors elements_errors(const ParityRule *rule, const Value *reference, const Value *other)
{
    Errors errors = { 0 };
    double rtol = tolerance_of(&rule->rtol, other->type_name),
           atol = tolerance_of(&rule->atol, other->type_name);
    for (size_t start = 0; start < reference->count; start += SKIPPED_ELEMENTS) {
        size_t end = MIN(start + SKIPPED_ELEMENTS, reference->count);
        if (same_bytes(reference, other, start, end - start))
            continue;
        for (size_t i = start; i < end; i++) {
            long double size, distance = elements_distance(rule, reference, other, i, &size);
            if (distance > 0)
                errors.magnitude = fmax(errors.magnitude, (double)size);
            if (distance <= atol + rtol * size)
                continue;
            if (errors.differing == 0)
                errors.first = i;
            errors.differing++;
            if ((double)distance > errors.absolute)
                errors.furthest = i;
            errors.absolute = fmax(errors.absolute, (double)distance);
            errors.relative = fmax(errors.relative, size > 0 ? (double)(distance / size) : INFINITY);
        }
    }
    return errors;
}

/* Types are widened to fewer than 64 bits a number only from 16 or fewer. */
bool elements_are_narrow(const Value *array)
{
    return value_number_bytes(array) <= (streq(array->type_name, array->type->name) ? 2 : 4);
}
