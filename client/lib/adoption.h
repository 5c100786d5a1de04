/* Decides whether a schedule that is being added follows its spec, or keeps a copy. */
#pragma once

#include "client/lib/upload.h"

/* The spec that the schedule starts from, with its `*upload`; or NULL, and `why` says why it cannot
 * follow. `path` is the spec's, as it was given. It warns if what the user has differs from it. */
CommittedSpec *adoption_try(Link *link, const Submission *submission, const Spec *spec, const char *path,
                            Upload **upload, GError **why);
