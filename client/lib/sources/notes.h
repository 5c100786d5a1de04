/* What a repository says of the commits that a job measures: subjects, parents, tags and the forge. */
#pragma once

#include "schema/commit.h"

/* Adds `revision` and its recent ancestors to the RepositoryNotes in `all` that are of the repository in
 * `dir`. `url` is the source that `dir` mirrors, or NULL. What git cannot tell is left out. */
void notes_add(GPtrArray *all, const char *dir, const char *url, const char *revision);
/* The newest tags of the repository in `dir`, as pairs of a name and a commit; or NULL if it cannot be read.
 */
GPtrArray *notes_read_tags(const char *dir);
