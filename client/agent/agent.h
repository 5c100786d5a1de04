/* Carries out one run of a schedule, for the daemon: submits its job, waits, bisects and notifies. */
#pragma once

#include "client/lib/cli.h"

bool agent_carry_out(Cli *cli, GError **error);
