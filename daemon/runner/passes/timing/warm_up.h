/* Gets a round's participants ready for their timed blocks. */
#pragma once

#include "daemon/runner/passes/timing/participant.h"

/* Opens the case on each and warms it up. It also finds how long a call takes, and whether to pin the
 * workers. */
bool warm_up_case(CaseRound *round, GError **error);
