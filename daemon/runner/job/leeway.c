/* The tolerance covers an element if zero would pass for it. Nothing was checked if it covers every number.
 *
 * Where it covers just one output, that is often what atol is for: a residual beside its solution, say. So
 * such an output counts only if the variants really differ in it, and it is neither a lone number nor as
 * small as the rounding errors of the floats that were checked. */
#include "daemon/runner/job/leeway.h"

#include <float.h>
#include <math.h>

#include "daemon/runner/job/elements.h"

/* Enough of an array to tell its scale. */
enum { SAMPLED_ELEMENTS = 1024 };

typedef struct {
    char *name;
    const char *type_name;
    bool is_checked, is_lone;
    double magnitude, error; /* the largest */
    double epsilon;
} Output;

struct Leeway {
    const ParityRule *rule;
    GPtrArray *outputs;
    GHashTable *by_name;
    bool has_integers;
    double checked_magnitude; /* of the largest float that was seen not to be covered */
};

static void free_output(void *data)
{
    Output *output = data;
    g_free(output->name);
    g_free(output);
}

Leeway *leeway_new(const ParityRule *rule)
{
    if (tolerance_is_zero(&rule->rtol) && tolerance_is_zero(&rule->atol))
        return NULL;
    Leeway *leeway = g_new(Leeway, 1);
    *leeway = (Leeway){ .rule = rule,
                        .outputs = g_ptr_array_new_with_free_func(free_output),
                        .by_name = g_hash_table_new(g_str_hash, g_str_equal) };
    return leeway;
}

void leeway_free(Leeway *leeway)
{
    if (!leeway)
        return;
    g_hash_table_unref(leeway->by_name);
    g_ptr_array_unref(leeway->outputs);
    g_free(leeway);
}

static Output *output_for(Leeway *leeway, const char *name, const Value *array)
{
    Output *output = g_hash_table_lookup(leeway->by_name, name);
    if (output) {
        output->is_lone = false;
        return output;
    }
    output = g_new(Output, 1);
    *output = (Output){ .name = g_strdup(name),
                        .type_name = array->type_name,
                        .is_lone = array->dimensions == 0,
                        .epsilon = value_number_bytes(array) <= sizeof(float) ? FLT_EPSILON : DBL_EPSILON };
    g_ptr_array_add(leeway->outputs, output);
    g_hash_table_insert(leeway->by_name, output->name, output);
    return output;
}

void leeway_add(Leeway *leeway, const char *name, const Value *reference, const Value *other)
{
    if (!value_is_floating(other)) {
        leeway->has_integers |= other->count > 0;
        return;
    }
    Output *output = output_for(leeway, name, other);
    if (output->is_checked)
        return;
    double rtol = tolerance_of(&leeway->rule->rtol, other->type_name),
           atol = tolerance_of(&leeway->rule->atol, other->type_name);
    for (size_t i = 0; i < other->count && (!output->is_checked || i < SAMPLED_ELEMENTS); i++) {
        long double size, distance = elements_distance(leeway->rule, reference, other, i, &size);
        output->is_checked |= size > atol + rtol * size;
        output->magnitude = fmax(output->magnitude, (double)size);
        output->error = fmax(output->error, (double)distance);
    }
    if (output->is_checked)
        leeway->checked_magnitude = fmax(leeway->checked_magnitude, output->magnitude);
}

bool leeway_has_checked_floats(const Leeway *leeway)
{
    return leeway->checked_magnitude > 0;
}

static bool is_blind(const Leeway *leeway, const Output *output)
{
    if (output->is_checked || output->magnitude == 0)
        return false;
    bool differs = output->error > 1e-3 * output->magnitude;
    if (!leeway_has_checked_floats(leeway))
        return differs || !leeway->has_integers;
    return differs && !output->is_lone && output->magnitude > 8 * output->epsilon * leeway->checked_magnitude;
}

char *leeway_describe(const Leeway *leeway)
{
    EACH(const Output, output, leeway->outputs)
        if (is_blind(leeway, output))
            return g_strdup_printf("%s: rtol %g and atol %g cover every value, of which the largest is %.3g, "
                                   "so zeros would pass too: lower them",
                                   output->name, tolerance_of(&leeway->rule->rtol, output->type_name),
                                   tolerance_of(&leeway->rule->atol, output->type_name), output->magnitude);
    return NULL;
}
