/* How far a case's ratio seems to be from every limit that it is judged by. A wide margin needs few calls. */
#pragma once

#include "daemon/runner/passes/timing/participant.h"

/* Whether the survey so far, or the rounds, show a wide margin for each result that is still compared. */
bool margin_is_wide(const CaseResult *case_result);
/* Whether the ratios still seem far from every limit, however much they vary. */
bool margin_has_room(const CaseResult *case_result);
/* The round's limits as they apply to this case. */
PaceLimits margin_limits(const CaseRound *round);
