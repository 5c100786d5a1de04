/* Records this process's CUDA activity, through CUPTI, into MATRIX_TRACE_DIR/PID. It depends on libc alone.
 *
 * Nothing here fails the workload: a problem is written into the trace, and makes its metrics null. CUPTI is
 * never shut down, so a traced process is never used for timing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call it before a context exists. Further calls do nothing. */
void tracer_start(void);
/* On the clock of the activity records. */
int64_t tracer_now_ns(void);
/* The clock's lead over CLOCK_MONOTONIC. */
int64_t tracer_clock_offset_ns(void);
void tracer_add_range(int64_t start_ns, int64_t end_ns);
/* While on, this thread's CUDA calls are the harness's, and are never counted. */
void tracer_mark_own(bool on);
/* Writes out every record so far, and an end mark. Fence first: CUPTI does not wait for the GPU. */
void tracer_finish(void);
