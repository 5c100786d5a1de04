/* The part of bringing a state folder up to date that SQL cannot do. */
#pragma once

#include "daemon/config.h"
#include "daemon/store/store.h"

/* Moves the secrets of a database that predates the vault out of it, once. If the daemon dies meanwhile, the
 * next one does the rest. It reads the folders of executors' jobs, so it comes before the loop. */
bool upgrade_secrets(Store *store, const Config *config, GError **error);
