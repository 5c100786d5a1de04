/* What is wrong with a bad commit, and whether another has it too. These read only the counters that
 * gate.max_increase limits, so the reports' rows may lack other readings. */
#pragma once

#include "schema/bisection.h"
#include "schema/report.h"

/* Between the job's baseline and the variant of its worst case, or if nothing is worse, of its best. */
BisectionEnds *regression_find_ends(const Report *report);
/* Each report is of a job that measured one commit beside the good one: `ends` the bad commit, and `report`
 * the one to judge, which may be the same job. Fails if `ends` is not done. */
Judgement *regression_judge(const Report *ends, const Report *report, GError **error);
