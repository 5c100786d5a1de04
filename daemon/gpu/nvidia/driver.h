/* The CUDA driver, as workers use it: one context, one stream, and a fence around each call.
 *
 * It depends on libc alone, and libmatrix-gpu.so exports it to the Python worker. Functions that return text
 * return NULL on success, and otherwise a message that lasts until the next call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_EXPORT __attribute__((visibility("default")))

/* Makes the primary context of the job's GPU current. With MATRIX_TRACE_DIR set, tracing starts first. */
GPU_EXPORT const char *matrix_gpu_open(void);
/* Traces from now on, into a file in `dir`. Calls have no events after that. */
GPU_EXPORT void matrix_gpu_trace(const char *dir);
GPU_EXPORT void *matrix_gpu_stream(void);
/* Waits for all work in the context, on any stream. After an error here the process must be replaced. */
GPU_EXPORT const char *matrix_gpu_fence(void);

/* One call is: begin, the call, submitted, whatever drains deferred errors, fence, event_ns. */
GPU_EXPORT const char *matrix_gpu_begin(void);
GPU_EXPORT void matrix_gpu_submitted(void);
/* Negative if the events cannot be read. */
GPU_EXPORT int64_t matrix_gpu_event_ns(void);
/* When tracing: only calls made while this is on are recorded as ranges. Turning it off writes the trace out.
 */
GPU_EXPORT void matrix_gpu_record(bool on);

const char *driver_allocate(void **address, size_t size_bytes);
void driver_free(void *address);
const char *driver_fill(void *address, unsigned char value, size_t size_bytes);
/* Between any two of host and device. */
const char *driver_copy(void *to, const void *from, size_t size_bytes);
