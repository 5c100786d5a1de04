/* What is wrong with a bad commit, and whether another has it too. Each report is of a job that measured one
 * commit beside the good one. */
#pragma once

#include "schema/util/json.h"

typedef enum {
    REGRESSION_NONE,
    REGRESSION_CHECK,
    REGRESSION_PARITY,
    REGRESSION_COUNTER,
    REGRESSION_SLOWER
} RegressionKind;
/* The first is NULL. */
extern const char *const regression_names[];

typedef struct {
    RegressionKind kind;
    const json_t *row; /* of the report that it was found in; NULL unless it is about a case */
    bool selects; /* the row's name selects it on any commit, unlike that of a harness which gave no cases */
    bool unbuilt; /* its target does not build */
    const char *counter; /* the one that rose past gate.max_increase */
} Regression;

typedef enum { STEP_GOOD, STEP_BAD, STEP_SKIPPED } StepResult;

/* A broken case; or else the slowest, unless a counter failed the gate and its time did not; or NULL. */
const json_t *regression_worst_row(const json_t *report);
Regression regression_find(const json_t *report);
/* Why a commit with no regression cannot be called good; or NULL. */
char *regression_doubt(const json_t *report);

/* The row that would show it, or NULL. */
const json_t *regression_row(const Regression *regression, const json_t *report);
StepResult regression_judge(const Regression *regression, const json_t *report);
