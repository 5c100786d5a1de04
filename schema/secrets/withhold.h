/* The secrets of a submission, and the form of it that can be published. */
#pragma once

#include "schema/secrets/secrets.h"

/* Adds those of a submission, and of the variables that its job inherits. `environment` may be NULL. */
void withhold_gather(Secrets *secrets, const json_t *submission, char **environment);
/* The submission itself if all of it can be published. Otherwise a copy with `"withheld": true`, which tells
 * what was run but cannot be run. */
json_t *withhold_submission(const Secrets *secrets, const json_t *submission);

/* These are published, so they cover no secret: a guess at one could be checked against them. */
char *withhold_spec_digest(const json_t *submission);
/* Of a workload's command or path, and the hashes of the job's files. */
char *withhold_workload_digest(const char *workload, json_t *file_hashes);
