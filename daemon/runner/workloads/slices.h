/* The `survey` request: a run of calls, cut into slices that the worker times one by one. */
#pragma once

#include "daemon/runner/workloads/request.h"
#include "daemon/stats/lumps.h"

typedef enum {
    SLICES_PLAIN,
    SLICES_CHECKED, /* each starts on cleared outputs, and its outcome is written if it is unlike the last */
    SLICES_FRESH,   /* the first, the third and so on get cleared outputs, and in Python copied inputs */
} SliceKind;

typedef struct {
    SliceKind kind;
    int64_t slices, calls; /* the most slices, and the calls in each */
    int64_t limit_ns;      /* after this long only the first slice starts, or the first eight fresh ones */
    const char *path;      /* what the paths of outcomes start with */
} SliceOrder;

typedef struct {
    GArray *slices; /* a command's own time is the CPU time of its processes */
    int outcomes;   /* how many were written */
    char *mismatch; /* one that the worker found itself, or NULL */
    double read_ns; /* what reading a result that may be lazy takes */
} SliceReply;

void slices_clear(SliceReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SliceReply, slices_clear)

/* The case must be open for a recheck. */
void slices_ask(Worker *worker, const SliceOrder *order);
bool slices_receive(Worker *worker, int64_t limit_ns, SliceReply *reply, GError **error);
char *slices_outcome_path(const SliceOrder *order, int index);
