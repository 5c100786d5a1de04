#include "daemon/runner/watch/watch.h"

#include <math.h>

#include "daemon/gpu/vendors.h"
#include "daemon/runner/watch/clocks.h"
#include "daemon/runner/watch/neighbours.h"

enum { MOST_FOREIGN_IN_A_ROW = 5, FREE_THROTTLED_REPEATS = 3, COOLING_US = 250000 };

struct Watch {
    Attempt *attempt;
    const GpuVendor *vendor;
    Clocks *clocks;
    Neighbours *neighbours;
    int64_t calm, foreign, throttled;
    size_t throttled_kept;
    int foreign_in_a_row, mistaken_in_a_row; /* of checks, and of releases */
    char *saw_foreign;
    const char *saw_slowdown;
};

static void record_card(const Attempt *attempt)
{
    static const char *const left_out[] = { "vendor", "slowed", "processes", "tenants", "instances" };
    json_t *facts = card_to_json(attempt->card);
    for (size_t i = 0; i < G_N_ELEMENTS(left_out); i++)
        json_object_del(facts, left_out[i]);
    json_set_text(facts, "instance", attempt->gpus->instance);
    attempt_record_environment(attempt, NULL, json_pack("{so}", "gpu", facts));
}

Watch *watch_open(Attempt *attempt, GError **error)
{
    const GpuVendor *vendor = gpu_vendor_of(attempt->gpus);
    if (!vendor->open(error))
        return NULL;
    attempt->card = vendor->describe(attempt->gpu);
    if (!attempt->card) {
        vendor->close();
        return fail_null(error, ERROR_FAILED, "the GPU %s has disappeared", attempt->gpu);
    }
    record_card(attempt);
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){ .attempt = attempt,
                      .vendor = vendor,
                      .clocks = clocks_new(attempt, vendor),
                      .neighbours = neighbours_new(attempt, vendor) };

    return watch;
}

void watch_close(Watch *watch)
{
    if (!watch)
        return;
    double now[READING_N_KINDS];
    watch->vendor->sample(watch->attempt->gpu, now);
    json_t *readings = json_object();
    for (int kind = 0; kind < READING_N_KINDS; kind++)
        if (!isnan(now[kind]))
            json_set_int(readings, gpu_reading_names[kind], (int64_t)now[kind]);
    attempt_record_environment(watch->attempt, NULL, json_pack("{so}", "gpu_after", readings));
    clocks_record(watch->clocks);
    RepeatedRounds repeated = { watch->foreign, watch->throttled };
    attempt_record_findings(watch->attempt, &(Findings){ .repeated_rounds = &repeated });
    if (watch->foreign || watch->throttled)
        attempt_note(watch->attempt,
                     "Rounds were done again: %d for a foreign process on the GPU, %d for throttling.",
                     (int)watch->foreign, (int)watch->throttled);
    clocks_free(watch->clocks);
    neighbours_free(watch->neighbours);
    watch->vendor->close();
    g_free(watch->saw_foreign);
    g_free(watch);
}

bool watch_is_exclusive(const Watch *watch)
{
    return watch && watch->attempt->card->compute_mode == COMPUTE_EXCLUSIVE;
}

void watch_wait_until_clear(Watch *watch)
{
    if (watch)
        neighbours_wait(watch->neighbours);
}

void watch_adopt(Watch *watch, bool with_context)
{
    if (watch)
        neighbours_adopt(watch->neighbours, with_context);
}

void watch_mark(Watch *watch)
{
    if (watch)
        clocks_mark(watch->clocks);
}

void watch_sample(Watch *watch, const PlacedVariant *placed)
{
    const char *slowdown = watch && placed->variant->on_gpu ? clocks_sample(watch->clocks, placed) : NULL;
    if (slowdown)
        watch->saw_slowdown = slowdown;
}

void watch_glance(Watch *watch, const PlacedVariant *placed)
{
    if (!watch)
        return;
    watch_sample(watch, placed);
    if (!watch->saw_foreign)
        watch->saw_foreign = neighbours_glance(watch->neighbours);
}

static Disturbance repeat_for_foreign(Watch *watch, const char *intruder, int *in_a_row, GError **error)
{
    if (*in_a_row == MOST_FOREIGN_IN_A_ROW) {
        g_set_error(
            error, MATRIX_ERROR, ERROR_FAILED,
            "a round was done again %d times, and each time a foreign process worked on the GPU, most "
            "recently %s: if the GPU is always shared, set \"foreign: note\" in the daemon's config",
            MOST_FOREIGN_IN_A_ROW, intruder);
        return NEVER_CALM;
    }
    watch->foreign++;
    (*in_a_row)++;
    attempt_progress(watch->attempt, "doing a round again, because %s worked on the GPU", intruder);
    return FOREIGN_PROCESS;
}

Disturbance watch_check(Watch *watch, bool with_context, GError **error)
{
    if (!watch)
        return CALM;
    const char *slowdown = g_steal_pointer(&watch->saw_slowdown);
    g_autofree char *intruder = g_steal_pointer(&watch->saw_foreign);
    if (!intruder)
        intruder = neighbours_find_intruder(watch->neighbours, with_context);
    if (intruder)
        return repeat_for_foreign(watch, intruder, &watch->foreign_in_a_row, error);
    watch->foreign_in_a_row = 0;
    if (!slowdown)
        slowdown = watch->vendor->slowdown(watch->attempt->gpu);
    /* A badly cooled card may never recover. Repeating would then never end. */
    if (slowdown && watch->throttled < FREE_THROTTLED_REPEATS + watch->calm / 2) {
        watch->throttled++;
        attempt_progress(watch->attempt, "doing a round again, because the GPU was throttled by %s",
                         slowdown);
        g_usleep(COOLING_US);
        return THROTTLED;
    }
    if (slowdown) {
        watch->throttled_kept++;
        attempt_note(watch->attempt,
                     "The GPU kept being throttled by %s, so some throttled rounds were kept.", slowdown);
    } else {
        watch->calm++;
    }
    return CALM;
}

Disturbance watch_release(Watch *watch, GError **error)
{
    if (!watch)
        return CALM;
    g_autofree char *intruder = neighbours_release(watch->neighbours);
    if (intruder)
        return repeat_for_foreign(watch, intruder, &watch->mistaken_in_a_row, error);
    watch->mistaken_in_a_row = 0;
    return CALM;
}

size_t watch_count_throttled_kept(const Watch *watch)
{
    return watch ? watch->throttled_kept : 0;
}
