#include "daemon/runner/watch.h"

#include "daemon/gpu/nvml.h"
#include "daemon/runner/tree.h"

/* A process of ours that has just ended may stay in NVML's list for this many polls. */
enum { POLL_US = 100000, LINGERING_POLLS = 5 };

struct Watch {
    Run *run;
    Nvml *nvml;
    bool exclusive;
    int64_t calm, foreign, throttled;
    bool saw_foreign;
    const char *saw_throttling;
};

Watch *watch_open(Run *run, GError **error)
{
    g_autoptr(Nvml) nvml = nvml_open(error);
    json_t *gpu = nvml ? nvml_describe(nvml, run->gpu) : NULL;
    if (!gpu)
        return nvml ? fail_null(error, ERROR_FAILED, "the GPU %s has disappeared", run->gpu) : NULL;
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){ .run = run,
                      .nvml = g_steal_pointer(&nvml),
                      .exclusive = streq(json_get_text(gpu, "compute_mode"), "exclusive") };
    json_object_del(gpu, "processes");
    json_object_del(gpu, "instances");
    json_set_text(gpu, "instance", json_get_text(run->gpus, "instance"));
    run_record_environment(run, NULL, json_pack("{so}", "gpu", gpu));
    return watch;
}

void watch_close(Watch *watch)
{
    if (!watch)
        return;
    g_autoptr(json_t) now = nvml_describe(watch->nvml, watch->run->gpu);
    json_t *readings =
        json_pack("{sn sn sn sn}", "sm_clock_mhz", "memory_clock_mhz", "temperature_c", "power_w");
    json_object_update_existing(readings, now);
    run_record_environment(watch->run, NULL, json_pack("{so}", "gpu_after", readings));
    run_record_finding(watch->run, "repeated_rounds",
                       json_pack("{sI sI}", "foreign_process", (json_int_t)watch->foreign, "throttling",
                                 (json_int_t)watch->throttled));
    if (watch->foreign || watch->throttled)
        run_note(watch->run,
                 "Rounds were done again: %d for a foreign process on the GPU, %d for throttling.",
                 (int)watch->foreign, (int)watch->throttled);
    nvml_free(watch->nvml);
    g_free(watch);
}

bool watch_is_exclusive(const Watch *watch)
{
    return watch && watch->exclusive;
}

void watch_wait_until_clear(Watch *watch)
{
    for (int polls = 0; watch; polls++) {
        g_autoptr(json_t) pids = nvml_processes(watch->nvml, watch->run->gpu);
        if (json_array_size(pids) == 0)
            return;
        if (polls == LINGERING_POLLS)
            run_progress(watch->run, "waiting for a foreign process (pid %lld) to leave the GPU",
                         json_integer_value(json_array_get(pids, 0)));
        g_usleep(POLL_US);
    }
}

/* In a container NVML's ids may not be ours, so workers that are not recognised are allowed for by count. */
static bool has_foreign_process(const Watch *watch, guint workers)
{
    g_autoptr(json_t) pids = nvml_processes(watch->nvml, watch->run->gpu);
    size_t ours = 0;
    for (size_t i = 0; i < json_array_size(pids); i++)
        ours += tree_contains((pid_t)json_integer_value(json_array_get(pids, i)));
    return json_array_size(pids) > (ours ? ours : workers);
}

/* For when all of ours have ended. */
static bool foreign_process_stays(const Watch *watch)
{
    for (int polls = 0; has_foreign_process(watch, 0); polls++) {
        if (polls == LINGERING_POLLS)
            return true;
        g_usleep(POLL_US);
    }
    return false;
}

void watch_glance(Watch *watch)
{
    if (!watch)
        return;
    watch->saw_foreign = watch->saw_foreign || has_foreign_process(watch, 1);
    if (!watch->saw_throttling)
        watch->saw_throttling = nvml_throttling(watch->nvml, watch->run->gpu);
}

Disturbance watch_check(Watch *watch, guint workers)
{
    enum { COOLING_US = 250000, FREE_REPEATS = 3 };
    if (!watch)
        return CALM;
    const char *cause = g_steal_pointer(&watch->saw_throttling);
    if (watch->saw_foreign ||
        (workers ? has_foreign_process(watch, workers) : foreign_process_stays(watch))) {
        watch->saw_foreign = false;
        watch->foreign++;
        return FOREIGN_PROCESS;
    }
    cause = cause ? cause : nvml_throttling(watch->nvml, watch->run->gpu);
    /* A heavy workload can hold a card at its power limit for good. Repeating would then never end. */
    if (cause && watch->throttled < FREE_REPEATS + watch->calm / 2) {
        watch->throttled++;
        g_usleep(COOLING_US);
        return THROTTLED;
    }
    if (cause)
        run_note(watch->run, "The GPU kept being throttled by %s, so some throttled rounds were kept.",
                 cause);
    else
        watch->calm++;
    return CALM;
}
