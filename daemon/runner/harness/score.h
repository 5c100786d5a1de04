/* Adds a round's readings to a suite's trials. */
#pragma once

#include "daemon/runner/harness/suite.h"

/* Gives each open leg its round, or ends it if its side broke, and uses the readings up. */
void score_round(Suite *suite, uint32_t round);
