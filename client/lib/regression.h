/* What is wrong with a bad commit, and whether another has it too. Each report is of a job that measured one
 * commit beside the good one. */
#pragma once

#include "schema/util/json.h"

typedef enum { SYMPTOM_NONE, SYMPTOM_CHECK, SYMPTOM_PARITY, SYMPTOM_COUNTER, SYMPTOM_SLOWER } SymptomKind;
/* The first is NULL. */
extern const char *const symptom_names[];

typedef struct {
    SymptomKind kind;
    const json_t *row; /* of the report that it was found in; NULL unless it is about a case */
    bool selects; /* the row's name selects it on any commit, unlike that of a harness which gave no cases */
    bool unbuilt; /* its target does not build */
    const char *counter; /* the one that rose past gate.max_increase */
} Symptom;

typedef enum { STEP_GOOD, STEP_BAD, STEP_SKIPPED } StepResult;

/* A broken case; or else the slowest, unless a counter failed the gate and its time did not; or NULL. */
const json_t *symptom_worst_row(const json_t *report);
Symptom symptom_find(const json_t *report);
/* Why a commit with no symptom cannot be called good; or NULL. */
char *symptom_doubt(const json_t *report);

/* The row that would show it, or NULL. */
const json_t *symptom_row(const Symptom *symptom, const json_t *report);
StepResult symptom_judge(const Symptom *symptom, const json_t *report);
