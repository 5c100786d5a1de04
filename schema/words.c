#include "schema/words.h"

#include "schema/util/text.h"

const char *const job_state_names[] = { "queued", "building", "waiting",   "measuring",
                                        "done",   "failed",   "cancelled", NULL };
const char *const gate_names[] = { "pass", "incomplete", "fail", NULL };
const char *const parity_names[] = { "missing", "passed", "failed", "error", "unchecked", "skipped", NULL };
const char *const verdict_names[] = { "unsure", "faster", "slower", "same", NULL };
const char *const time_metric_names[] = { "completed_ns", "host_ns", "event_ns", "device_ns", NULL };

const char *const trace_metric_names[] = { "kernel_launches",
                                           "kernel_ns",
                                           "sync_calls",
                                           "sync_ns",
                                           "blocking_copies",
                                           "blocking_frees",
                                           "query_calls",
                                           "h2d_bytes",
                                           "d2h_bytes",
                                           "d2d_bytes",
                                           "device_allocs",
                                           "device_alloc_bytes",
                                           "device_peak_bytes",
                                           "device_retained_bytes",
                                           NULL };
const char *const pool_metric_names[] = { "pool_allocs",     "pool_alloc_bytes",    "pool_growth_bytes",
                                          "pool_peak_bytes", "pool_retained_bytes", NULL };
const char *const heap_metric_names[] = { "heap_allocs", "heap_alloc_bytes", "heap_peak_bytes", NULL };

bool name_is_selected(const char *glob, const char *name)
{
    g_autofree char *with_axes = g_strconcat(glob, "[*", NULL);
    g_autofree char *with_arguments = g_strconcat(glob, "/*", NULL);
    return text_matches(glob, name) || text_matches(with_axes, name) || text_matches(with_arguments, name);
}

bool parity_is_absent(Parity parity)
{
    return parity == PARITY_MISSING || parity == PARITY_SKIPPED;
}

bool parity_is_sound(Parity parity)
{
    return parity == PARITY_PASSED || parity == PARITY_UNCHECKED;
}
