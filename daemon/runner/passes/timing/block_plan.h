/* How many blocks a case gets in one round, and how many calls each has. */
#pragma once

#include "daemon/runner/passes/timing/participant.h"

/* Sets the round's `blocks`, and the block of each participant's samples. */
void block_plan_make(CaseRound *round);
