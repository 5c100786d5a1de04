/* The commit trailers that would accept what keeps a job from passing. */
#pragma once

#include "schema/report.h"

/* The lines, worst first. Between them they name each case and kernel that blocks, and no other in the
 * report. There are none for a variant whose commits a trailer cannot be in. */
GPtrArray *accept_trailers(const Report *report);
/* Whether a candidate fails the check, which no trailer accepts. */
bool accept_has_failed_check(const Report *report);
