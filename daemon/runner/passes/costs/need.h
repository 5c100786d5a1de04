/* How much a case needs more fresh processes. */
#pragma once

#include "daemon/runner/job/case_result.h"

typedef enum {
    NEED_NONE,
    NEED_GLANCE, /* nothing is known, and nothing suspected */
    NEED_DEAR,   /* its first call is dear, or it may compile */
    NEED_CHANGE, /* the variants seem to differ */
    NEED_GATE,   /* a limit is undecided, or the spec asks for a value that it lacks */
} Need;

/* Of Metric: those that a limit or report.metrics asks for, that a pair would give, and that have no value.
 */
GPtrArray *need_list_lacking(const CaseResult *case_result, const VariantResult *result);
/* Before it has any of its own, from what verifying and the rounds have shown. */
Need need_at_first(const CaseResult *case_result);
/* After that many pairs. */
Need need_after(const CaseResult *case_result, guint pairs);
/* Whether its first call or its peak has been found to differ, or its first call to be dear though verifying
 * hid that. Other cases may then share the cause. */
bool need_reaches_others(const CaseResult *case_result);
/* The most by which a first call took longer than a warm one, as it was verified or warmed up. */
double need_excess_ns(const CaseResult *case_result);
