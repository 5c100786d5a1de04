/* What the suite that a variant runs has to do with the series that its results join. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Says in the report whether the variant was given another's suite, and sets its `suite_index`. `digest`
 * stands for the rest of its workload; the result stands for the whole suite too. */
char *suite_identify(Attempt *attempt, PlacedVariant *placed, const char *digest);
