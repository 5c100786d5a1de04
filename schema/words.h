/* The fixed vocabularies of reports and of the database. Each table of names ends with NULL, which is
 * the name of an enum's NONE. */
#pragma once

#include "schema/metrics.h"

typedef enum {
    JOB_QUEUED,
    JOB_BUILDING,
    JOB_WAITING,
    JOB_MEASURING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_N_STATES,
} JobState;
extern const char *const job_state_names[];

static inline bool job_state_is_final(JobState state)
{
    return state >= JOB_DONE;
}

/* From best to worst. A job has none until it is done. */
typedef enum { GATE_PASS, GATE_INCOMPLETE, GATE_FAIL, GATE_NONE } Gate;
extern const char *const gate_names[];

typedef enum {
    PARITY_MISSING,
    PARITY_PASSED,
    PARITY_FAILED,
    PARITY_ERROR,
    PARITY_UNCHECKED,
    PARITY_SKIPPED,
    PARITY_NONE,
} Parity;
extern const char *const parity_names[];
/* Whether the case did not run on that variant. */
bool parity_is_absent(Parity parity);
/* Whether it ran, and nothing was wrong with it. */
bool parity_is_sound(Parity parity);

typedef enum { VERDICT_UNSURE, VERDICT_FASTER, VERDICT_SLOWER, VERDICT_SAME, VERDICT_NONE } Verdict;
extern const char *const verdict_names[];

/* What the names of a bisection's jobs start with. They are no part of history, unless they are asked for by
 * name. */
#define BISECT_PREFIX "bisect "
/* Whether the glob matches the name, or what it extends: a sweep stands for its members, and a benchmark for
 * its cases. */
bool name_is_selected(const char *glob, const char *name);
