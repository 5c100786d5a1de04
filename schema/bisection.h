/* A bisection. The client walks the commits, and measures each beside the good one; the daemon judges those
 * jobs. docs/bisect.md describes the search. In a stored result, a word may have been masked as a secret.
 *
 * In the search for a speed-up, `good` is the older commit and `bad` the faster one. */
#pragma once

#include "schema/record.h"

typedef enum {
    REGRESSION_NONE,
    REGRESSION_CHECK,
    REGRESSION_PARITY,
    REGRESSION_COUNTER,
    REGRESSION_SLOWER,
    REGRESSION_KERNEL,
    REGRESSION_FASTER,
} RegressionKind;
static const char *const regression_kind_names[] = { NULL,     "check",  "parity", "counter",
                                                     "slower", "kernel", "faster", NULL };

static inline bool regression_is_of_speed(RegressionKind kind)
{
    return kind == REGRESSION_SLOWER || kind == REGRESSION_FASTER;
}

/* For a speed-up, the last two take the place of the first two. */
typedef enum { STEP_GOOD, STEP_BAD, STEP_SKIPPED, STEP_UNCHANGED, STEP_FASTER } StepResult;
static const char *const step_result_names[] = { "good", "bad", "skipped", "unchanged", "faster", NULL };

/* The reply to `ends`: where a search that starts from a job would look. */
#define BISECTION_ENDS(X)                                                                                    \
    X(INT, job)                                                                                              \
    X(BOOL, sweep)                                                                                           \
    X(TEXT, good)                                                                                            \
    X(TEXT, bad)                                                                                             \
    X(BOOL, dirty)   /* either had uncommitted changes */                                                    \
    X(TEXT, variant) /* the bad one */                                                                       \
    X(TEXT, worst_case)
DECLARE_RECORD(BisectionEnds, bisection_ends, BISECTION_ENDS)

#define BISECTION_STEP(X)                                                                                    \
    X(TEXT, revision)                                                                                        \
    X(ID, job) /* none if the commit's sources could not be had */                                           \
    X(WORD, result, StepResult, step_result_names, STEP_SKIPPED, .lenient = true)                            \
    X(NUMBER, ratio)                                                                                         \
    X(TEXT, detail)
DECLARE_RECORD(BisectionStep, bisection_step, BISECTION_STEP)

/* How the bad end differs from the good one. */
#define SOUGHT(X)                                                                                            \
    X(WORD, kind, RegressionKind, regression_kind_names, REGRESSION_NONE, .lenient = true)                   \
    X(TEXT, case_name, .key = "case")                                                                        \
    X(NUMBER, ratio)                                                                                         \
    X(TEXT, doubt)                   /* why it cannot be called good, though nothing is */                   \
    X(TEXT, kernel, .sparse = true)  /* the one that grew past gate.max_increase */                          \
    X(TEXT, counter, .sparse = true) /* the one that rose past gate.max_increase */

/* The reply to `judge`. `selects` is whether the case's name selects it on any commit, unlike that of a
 * harness which gave no cases. The step has no revision. */
#define JUDGEMENT(X)                                                                                         \
    SOUGHT(X) X(BOOL, selects) X(RECORD, step, BisectionStep, bisection_step, .required = true)
DECLARE_RECORD(Judgement, judgement, JUDGEMENT)

/* What `matrixctl bisect` prints, and a report's `bisect`. */
#define BISECTION(X)                                                                                         \
    X(TEXT, revision) /* NULL unless one commit is to blame */                                               \
    X(TEXT, good)                                                                                            \
    X(TEXT, bad)                                                                                             \
    X(BOOL, confirmed)                                                                                       \
    SOUGHT(X)                                                                                                \
    X(LIST, steps, bisection_step)                                                                           \
    X(TEXT, error, .sparse = true)                                                                           \
    X(TEXTS, range, .sparse = true)                                                                          \
    X(TEXT, subject, .sparse = true)                                                                         \
    X(NUMBER, revision_ratio)                                                                                \
    X(ID, confirmation, .sparse = true) /* the job that measured other cases on `revision` and its parent */ \
    X(BOOL, dirty, .sparse = true)
DECLARE_RECORD(Bisection, bisection, BISECTION)
