/* A case that is being profiled. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/passes/profile/samples.h"

typedef struct {
    CaseResult *case_result;
    GPtrArray *results;                       /* the baseline's, then those to be explained */
    StackSamples *samples[SPEC_MAX_VARIANTS]; /* in that order */
    double severity;                          /* the worst cases have the highest */
    bool is_plain;                            /* every change is large, so few samples can explain it */
    bool has_one_look;                        /* however little that explains */
    int64_t blocks, block_calls;              /* of each variant, in a round */
    int64_t warm_up_calls;
    /* By result. Beside a far slower variant, the others make so many times those calls, or they would have
     * hardly a sample. Their times are divided by it. */
    int64_t repeats[SPEC_MAX_VARIANTS];
    int64_t period_ns;
    double round_ns; /* what a round takes: a guess, until there has been one */
    guint rounds;    /* so far */
    bool has_failed; /* once */
    bool is_open;
} Subject;

/* Those that the spec wants profiled, worst first. */
GPtrArray *subjects_choose(const Measurement *measurement);
/* Sizes its rounds, before the first. The longer its share of starting their processes, the more they sample.
 */
void subject_plan(Subject *subject, double startup_ns);
/* Shortens them if a call takes that long with its reset, or with putting its inputs back. */
void subject_fit(Subject *subject, double whole_call_ns);
/* How many rounds it has when they are next judged. */
guint subject_next_look(const Subject *subject);
/* Gives each of its results that reason for having no profile. */
void subject_give_up(Subject *subject, const char *why);
