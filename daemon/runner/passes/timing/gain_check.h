/* Calls that show whether a variant is fast only when a call is repeated. gain.c judges what they find. */
#pragma once

#include "daemon/runner/job/case_result.h"

typedef struct {
    CaseResult *case_result;
    VariantResult *result;
    int64_t pairs_ns; /* how long its fresh and repeated calls may alternate */
    bool was_hurried; /* so that it has fewer pairs than it would have had alone */
    char *problem;    /* why the calls could not be made, or NULL */
    char *stale;      /* the mismatch after other values, or NULL */
    /* What a fresh call takes beyond a repeated one: the lower quartile, and the median. */
    double least_ns, usual_ns;
    double repeated_ns;
    GPtrArray *readings; /* figures: the nanoseconds of each way to read a lazy result */
} GainCheck;

/* A list that owns its checks. */
GPtrArray *gain_checks_new(void);
void gain_check_add(GPtrArray *checks, CaseResult *case_result, VariantResult *result);
bool gain_checks_run(Measurement *measurement, const GPtrArray *checks, bool in_hurry, GError **error);
