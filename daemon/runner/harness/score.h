/* Adds a round's readings to a suite's cases. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Gives each open result its round, or ends it if its variant broke, and uses the readings up. */
void score_round(Suite *suite, uint32_t round);
