/* The lease process: see schema/lease_folder.h. */
#pragma once

#include "schema/util/base.h"

/* With `is_successor`, it takes over from a lease process that was killed, and runs only the second command.
 * Returns the status to exit with. */
int lease_run_commands(const char *dir, bool is_successor);
