/* Each output has its own spread, so a noisy one excuses no fault in another. An error must be near both the
 * absolute and the relative spread: the first alone would excuse a wrong small element beside noisy large
 * ones, and the second is huge wherever a sum cancels.
 *
 * A few runs do not show every output that can vary. So any output may also be off, relatively, by about as
 * much as rounding was seen to move another of its type.
 *
 * Anything but floats has no size, so there a label either varies or does not. */
#include "daemon/runner/passes/verify/spread.h"

#include <math.h>

#include "daemon/runner/job/figures.h"

/* One more run is seldom this many times further out than those that were seen. */
static const double margin = 10;
/* The tolerance that is offered is tighter, since it will hide whatever it covers. */
static const double offered_margin = 4;

typedef struct {
    const char *tolerance_key;
    bool is_rounding;
    double absolute, relative, magnitude;
} Output;

struct Spread {
    GHashTable *outputs; /* by name */
    GHashTable *labels;  /* a set: those that varied in something other than floats */
    const char *variant; /* the latest that varied */
};

Spread *spread_new(void)
{
    Spread *spread = g_new0(Spread, 1);
    spread->outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    spread->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return spread;
}

void spread_free(Spread *spread)
{
    if (!spread)
        return;
    g_hash_table_unref(spread->outputs);
    g_hash_table_unref(spread->labels);
    g_free(spread);
}

bool spread_could_be_rounding(const Difference *difference)
{
    double most = difference->is_narrow ? 1.0 / 16 : 1e-3;
    return difference->output && difference->absolute <= most * difference->magnitude;
}

bool spread_could_all_be_rounding(const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        if (!spread_could_be_rounding(difference))
            return false;
    return true;
}

void spread_add(Spread *spread, const char *variant, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences) {
        spread->variant = variant;
        if (!difference->output) {
            g_hash_table_add(spread->labels, g_strdup(difference->label));
            continue;
        }
        Output *output = g_hash_table_lookup(spread->outputs, difference->output);
        if (!output) {
            output = g_new(Output, 1);
            *output = (Output){ .tolerance_key = difference->tolerance_key, .is_rounding = true };
            g_hash_table_insert(spread->outputs, g_strdup(difference->output), output);
        }
        output->is_rounding = output->is_rounding && spread_could_be_rounding(difference);
        output->absolute = fmax(output->absolute, difference->absolute);
        output->relative = fmax(output->relative, difference->relative);
        output->magnitude = fmax(output->magnitude, difference->magnitude);
    }
}

static GPtrArray *list_outputs(const Spread *spread)
{
    GPtrArray *outputs = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, spread->outputs);
    for (void *output; g_hash_table_iter_next(&iterator, NULL, &output);)
        g_ptr_array_add(outputs, output);
    return outputs;
}

static bool is_near_own_spread(const Spread *spread, const Difference *difference)
{
    const Output *own = g_hash_table_lookup(spread->outputs, difference->output);
    return own && difference->absolute <= margin * own->absolute &&
           difference->relative <= margin * own->relative;
}

static bool is_near_others_rounding(const Spread *spread, const Difference *difference)
{
    g_autoptr(GPtrArray) outputs = list_outputs(spread);
    EACH(const Output, other, outputs)
        if (other->is_rounding && streq(other->tolerance_key, difference->tolerance_key) &&
            difference->relative <= margin * other->absolute / other->magnitude)
            return true;
    return false;
}

bool spread_explains(const Spread *spread, const Difference *difference)
{
    if (!difference->output)
        return g_hash_table_contains(spread->labels, difference->label);
    return is_near_own_spread(spread, difference) || is_near_others_rounding(spread, difference);
}

char *spread_describe(const Spread *spread)
{
    if (!spread->variant)
        return NULL;
    if (g_hash_table_size(spread->outputs) == 0)
        return g_strdup_printf("%s differs from itself", spread->variant);
    double absolute = 0, relative = 0;
    g_autoptr(GPtrArray) outputs = list_outputs(spread);
    EACH(const Output, output, outputs) {
        absolute = fmax(absolute, output->absolute);
        relative = fmax(relative, output->relative);
    }
    return g_strdup_printf("%s differs from itself by up to %.3g absolute, %.3g relative", spread->variant,
                           absolute, relative);
}

/* Figures, by element type. */
typedef struct {
    GPtrArray *rtol, *atol;
} Tolerances;

/* Raises a tolerance to cover errors in an output, unless the spec
 * does. Where its elements come close to zero, their relative errors say nothing of another seed's. */
static void cover(Tolerances wanted, const Spec *spec, const char *type, const Output *output,
                  double absolute, double relative)
{
    bool cancels = output && !(output->relative * output->magnitude < 100 * output->absolute);
    double value = cancels ? absolute : relative;
    if (value <= tolerance_of(cancels ? &spec->parity.atol : &spec->parity.rtol, type))
        return;
    GPtrArray *types = cancels ? wanted.atol : wanted.rtol;
    figures_set(types, type, fmax(figures_value(types, type), value), NULL);
}

/* To one significant digit. */
static double round_up(double value)
{
    double unit = pow(10, floor(log10(value)));
    return ceil(value / unit) * unit;
}

static void show_tolerance(GString *text, const char *name, const GPtrArray *types)
{
    if (types->len == 0)
        return;
    g_string_append_printf(text, "%s%s: {", text->len ? ", " : "", name);
    EACH(const Figure, type, types)
        g_string_append_printf(text, "%s%s: %g", type_index ? ", " : "", type->metric, round_up(type->value));
    g_string_append_c(text, '}');
}

char *spread_advise(const Spread *spread, const Spec *spec, const GPtrArray *differences)
{
    EACH(const Difference, difference, differences)
        if (!difference->output)
            return g_strdup("no tolerance covers that: is there a time or an address in the result, a race, "
                            "or a missing seed?");
    g_autoptr(GPtrArray) rtol = figures_new();
    g_autoptr(GPtrArray) atol = figures_new();
    Tolerances wanted = { rtol, atol };
    g_autoptr(GPtrArray) outputs = list_outputs(spread);
    bool is_rounding = true;
    EACH(const Output, output, outputs) {
        if (!isfinite(margin * output->absolute))
            return g_strdup("no tolerance covers that, since it is not always finite");
        cover(wanted, spec, output->tolerance_key, output, offered_margin * output->absolute,
              offered_margin * output->relative);
        is_rounding = is_rounding && output->is_rounding;
    }
    EACH(const Difference, difference, differences)
        cover(wanted, spec, difference->tolerance_key,
              g_hash_table_lookup(spread->outputs, difference->output), difference->absolute,
              difference->relative);
    g_autoptr(GString) tolerances = g_string_new(NULL);
    show_tolerance(tolerances, "rtol", rtol);
    show_tolerance(tolerances, "atol", atol);
    return g_strdup_printf(
        "parity: {%s} would cover that%s", tolerances->str,
        is_rounding ? "" : ", but it is much for rounding: is there a race, or a missing seed?");
}
