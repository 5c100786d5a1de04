#include "daemon/runner/watch/clocks.h"

#include <math.h>

#include "daemon/runner/workloads/kind.h"
#include "schema/util/robust.h"

/* A variant that spends more of its time than this under the power cap is named in the report. */
static const double notable_share = 0.1;

typedef struct {
    GArray *readings[READING_N_KINDS];
    double watched_ns, capped_ns;
} Work;

struct Clocks {
    Attempt *attempt;
    const GpuVendor *vendor;
    int64_t marked_ns;
    double capped_ns; /* the driver's running total, at the mark */
    Work work[SPEC_MAX_VARIANTS];
};

Clocks *clocks_new(Attempt *attempt, const GpuVendor *vendor)
{
    Clocks *clocks = g_new(Clocks, 1);
    *clocks = (Clocks){ .attempt = attempt, .vendor = vendor, .capped_ns = NAN };
    for (guint i = 0; i < attempt->variants->len; i++)
        for (int kind = 0; kind < READING_N_KINDS; kind++)
            clocks->work[i].readings[kind] = g_array_new(false, false, sizeof(double));
    return clocks;
}

void clocks_free(Clocks *clocks)
{
    for (guint i = 0; i < clocks->attempt->variants->len; i++)
        for (int kind = 0; kind < READING_N_KINDS; kind++)
            g_array_unref(clocks->work[i].readings[kind]);
    g_free(clocks);
}

void clocks_mark(Clocks *clocks)
{
    clocks->capped_ns = clocks->vendor->power_capped_ns(clocks->attempt->gpu);
    clocks->marked_ns = monotonic_ns();
}

const char *clocks_sample(Clocks *clocks, const PlacedVariant *placed)
{
    Work *work = &clocks->work[placed->position];
    double readings[READING_N_KINDS], capped_before_ns = clocks->capped_ns;
    int64_t marked_before_ns = clocks->marked_ns;
    clocks_mark(clocks);
    if (clocks->capped_ns >= capped_before_ns) {
        work->capped_ns += clocks->capped_ns - capped_before_ns;
        work->watched_ns += (double)(clocks->marked_ns - marked_before_ns);
    }
    clocks->vendor->sample(clocks->attempt->gpu, readings);
    for (int kind = 0; kind < READING_N_KINDS; kind++)
        if (!isnan(readings[kind]))
            g_array_append_val(work->readings[kind], readings[kind]);
    return clocks->vendor->slowdown(clocks->attempt->gpu);
}

static double median(const GArray *values)
{
    return values->len ? round(robust_median((const double *)(void *)values->data, values->len)) : NAN;
}

void clocks_record(const Clocks *clocks)
{
    g_autoptr(GString) capped = g_string_new(NULL);
    EACH(const PlacedVariant, placed, clocks->attempt->variants) {
        const Work *work = &clocks->work[placed_index];
        if (!placed->variant->on_gpu)
            continue;
        double share = work->watched_ns > 0 ? fmin(work->capped_ns / work->watched_ns, 1) : NAN;
        json_t *facts = json_pack("{so}", "power_capped", json_finite(round(100 * share) / 100));
        for (int kind = 0; kind < READING_N_KINDS; kind++)
            json_object_set_new(facts, gpu_reading_names[kind], json_finite(median(work->readings[kind])));
        attempt_record_environment(clocks->attempt, placed, json_pack("{so}", "gpu_work", facts));
        if (!(share > notable_share))
            continue;
        g_string_append_printf(capped, "%s%s for %.0f%% of its time", capped->len ? ", " : "",
                               placed->variant->name, 100 * share);
        if (work->readings[READING_SM_CLOCK]->len)
            g_string_append_printf(capped, " (%.0f MHz)", median(work->readings[READING_SM_CLOCK]));
    }
    if (capped->len == 0)
        return;
    bool has_long_turns = clocks->attempt->spec->measure.block_ns ||
                          workload_kind(attempt_variant(clocks->attempt, 0))->whole_process;
    attempt_note(clocks->attempt, "The GPU was at its power cap: %s.%s", capped->str,
                 has_long_turns
                     ? ""
                     : " Short turns share one clock speed: measure.block gives each variant its own.");
}
