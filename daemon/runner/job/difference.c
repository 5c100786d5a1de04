#include "daemon/runner/job/difference.h"

#include <math.h>

void parity_free_difference(void *data)
{
    Difference *difference = data;
    g_free(difference->label);
    g_free(difference->message);
    g_free(difference->output);
    g_free(difference);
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

/* To one significant digit, with room for another seed's errors. */
static double tolerance_for(double error)
{
    double unit = pow(10, floor(log10(2 * error)));
    return ceil(2 * error / unit) * unit;
}

/* A small element that is relatively far off may be what is left of a sum that cancels: that takes atol. */
static char *remedy(const GPtrArray *differences)
{
    double relative = 0, absolute = 0;
    EACH(const Difference, difference, differences) {
        double rounding = difference->is_narrow ? 1.0 / 16 : 1e-3;
        if (difference->relative <= rounding)
            relative = fmax(relative, difference->relative);
        else if (difference->absolute <= rounding * fmax(difference->magnitude, rounding))
            absolute = fmax(absolute, difference->absolute);
        else
            return g_strdup("that is more than rounding, which parity.rtol and atol are for");
    }
    if (absolute == 0)
        return g_strdup_printf("if that is rounding, set parity.rtol or --rtol to %g",
                               tolerance_for(relative));
    if (relative == 0)
        return g_strdup_printf(
            "if that is rounding near zero, which no rtol covers, set parity.atol or --atol to %g",
            tolerance_for(absolute));
    return g_strdup_printf("if that is rounding, set parity.rtol or --rtol to %g, and atol to %g",
                           tolerance_for(relative), tolerance_for(absolute));
}

char *parity_explain(const GPtrArray *differences)
{
    g_autofree char *mismatch = parity_describe(differences);
    if (!mismatch)
        return NULL;
    EACH(const Difference, difference, differences)
        if (!difference->output)
            return g_steal_pointer(&mismatch);
    g_autofree char *advice = remedy(differences);
    return g_strconcat(mismatch, "; ", advice, NULL);
}
