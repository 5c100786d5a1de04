/* The answer to a `survey` request: a run of calls, cut into slices that are timed one by one. */
#pragma once

#include "daemon/worker/channel.h"

typedef struct {
    int64_t wall_ns;
    int64_t own_ns; /* without the time that other processes took; negative if that is not known */
    int64_t cpu_ns; /* of this thread */
    bool switched;  /* another process had the CPU since the last slice ended */
} Slice;

/* Around calls on this thread. Their time is added to `slice`. */
void slice_start(void);
void slice_stop(Slice *slice);
/* How long this thread has been ready to run and had no CPU, so far; 0 if Linux does not say. */
int64_t slice_queued_ns(void);

typedef enum {
    SURVEY_PLAIN,
    SURVEY_CHECKED, /* each call starts on cleared outputs, and its outcome is looked at */
    SURVEY_FRESH,   /* the first call, the third and so on start on cleared outputs */
} SurveyKind;

void slices_begin(const Request *request);
SurveyKind slices_kind(void);
/* Whether the outputs are to be cleared before the next slice. */
bool slices_want_clearing(void);
bool slices_want_more(void);
void slices_add(Slice slice);
/* Where the latest call's outcome is to be written; NULL if `digest` says that it is like the one before. */
const char *slices_outcome_path(uint64_t digest);
void slices_reply(void);
/* A new case has no outcome to be like. */
void slices_forget(void);
