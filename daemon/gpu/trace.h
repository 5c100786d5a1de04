/* A trace: what one process's CUDA calls did, reduced to the part that belongs to the workload.
 *
 * Its file has a line for each record, in no particular order. Times are nanoseconds; ID ties GPU work to the
 * call that caused it.
 *
 *   call ID START END THREAD IS_RUNTIME NAME
 *   kernel ID START END STREAM GRID_X GRID_Y GRID_Z BLOCK_X BLOCK_Y BLOCK_Z NAME
 *   copy ID START END STREAM BYTES DIRECTION DESTINATION RUNTIME_ID SOURCE
 *   memset ID START END STREAM BYTES                memory ID TIME OPERATION KIND BYTES ADDRESS
 *   range FENCED START END                          a stretch of time whose calls count
 *   span 0 START END                                how long tracing has run, by the ranges' clock
 *   own ID                                          a call of the worker's
 *   failed ID                                       a call that returned an error
 *   loading 0 START END                             the driver compiled or loaded code
 *   lost REASON        start        end        cupti VERSION PATH        clock OFFSET */
#pragma once

#include "schema/util/base.h"

typedef enum {
    EVENT_CALL,
    EVENT_KERNEL,
    EVENT_COPY,
    EVENT_MEMSET,
    EVENT_MEMORY,
    EVENT_RANGE,
    EVENT_LOADING,
    EVENT_OWN,
    EVENT_FAILED,
    EVENT_SPAN,
} EventKind;

typedef struct {
    EventKind kind;
    guint process; /* which of the trace's files */
    guint range;   /* which range it counts for, from 1; or 0 */
    uint64_t id, runtime_id, start_ns, end_ns;
    uint64_t lane; /* a call's thread, or the stream of GPU work */
    uint64_t is_runtime, bytes, direction, memory, source, operation, address;
    uint64_t grid[3], block[3];
    const char *name;
} Event;

/* Whether it takes time on the GPU. */
static inline bool event_is_work(const Event *event)
{
    return event->kind == EVENT_KERNEL || event->kind == EVENT_COPY || event->kind == EVENT_MEMSET;
}

typedef struct {
    GPtrArray *events;  /* those that count, by start */
    char *lost;         /* why they may not be all; or NULL */
    char *cupti;        /* its version and path */
    bool loaded_code;   /* during a range, which means too little warm-up */
    bool other_streams; /* some call's work is on no stream that the worker's events are in order with */
    guint processes, ranges;
    GStringChunk *strings;
} Trace;

Trace *trace_new(void);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* Adds one process's file. With `whole`, every call counts; otherwise those that start inside a range, on any
 * thread. GPU work counts if its call does, however late it ran. */
void trace_add(Trace *trace, const char *text, bool whole);
