/* A case with rare slow calls is timed by totals: its rounds hold several of them, and keep means. */
#pragma once

#include "daemon/runner/passes/timing/samples.h"

/* Whether a survey can afford so few calls that the rounds' are worth looking through as well. */
bool totals_calls_are_dear(const VariantResult *result);
/* Does that, for a round that the result has kept. */
void totals_watch(VariantResult *result, const Samples *samples);

/* Times the case by totals from now on, because of the result's lumps, and recounts the rounds so far. */
void totals_adopt(CaseResult *case_result, VariantResult *result, const Lumps *lumps);
/* Does that if some variant's wall time is lumpier than the baseline's, or less so. */
void totals_compare(CaseResult *case_result);

/* The calls from one slow one to the next that the result's rounds must allow for; 0 if there are none. */
double totals_period(const CaseResult *case_result, const VariantResult *result);
/* Whether blocks can leave out the time that other processes take, which long ones cannot escape. */
bool totals_use_own_time(const CaseResult *case_result);
