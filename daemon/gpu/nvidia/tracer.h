/* Records this process's CUDA activity, through CUPTI, into a file named by its id. It depends on libc alone.
 *
 * Nothing here fails the workload: a problem is written into the trace, and makes its metrics null. CUPTI is
 * never shut down, so once it has started, the host's clock says nothing of a call's speed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Loads CUPTI without starting it, and returns its version and path; or NULL. */
const char *tracer_identify(void);
/* Traces into a file in `dir`, unless that is NULL. Further calls do nothing. */
void tracer_start(const char *dir);
/* On the clock of the activity records. */
int64_t tracer_now_ns(void);
uint64_t tracer_monotonic_ns(void);
/* The first clock's lead over the second. */
int64_t tracer_clock_offset_ns(void);
/* `fenced` says that calls of the harness's own come just before and just after it. */
void tracer_add_range(int64_t start_ns, int64_t end_ns, bool fenced);
/* While on, this thread's CUDA calls are the harness's, and are never counted. */
void tracer_mark_own(bool on);
/* Writes out every record so far, and an end mark. Fence first: CUPTI does not wait for the GPU. */
void tracer_finish(void);
