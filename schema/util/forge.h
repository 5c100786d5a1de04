/* Addresses on the web site that hosts a repository. */
#pragma once

#include "schema/util/base.h"

/* The front page of the repository that git fetches from `remote`: http or https, with no credentials, and
 * only of characters that need no escaping. NULL if it has none, as a folder has not, or if that cannot be
 * told. */
char *forge_from_remote(const char *remote);

/* These give NULL for a NULL `forge`, or for a revision that is not a whole hash. */
char *forge_commit_url(const char *forge, const char *revision);
char *forge_compare_url(const char *forge, const char *from, const char *to);
