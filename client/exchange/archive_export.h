/* Writes a daemon's jobs to an archive. */
#pragma once

#include "client/exchange/identities.h"

/* An archive that is at `path` already keeps its jobs, and gets only those that it lacks or that have
 * changed. It is replaced at the end, or not at all. "-" is standard output. */
bool archive_export(Link *link, const IdentityChoice *choice, const char *path, GError **error);
