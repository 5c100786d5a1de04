/* Whether a schedule's run would measure anything that the last one did not. */
#pragma once

#include "client/lib/upload.h"

/* A digest of the spec, the commits, the data, the host, its devices, its compilers and the interpreters'
 * packages. It is new each time for a tree that is used in place. The interpreters run in `env`. */
char *fingerprint_take(Link *link, const Upload *upload, const Submission *submission, char **env,
                       GError **error);
