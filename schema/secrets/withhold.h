/* The secrets of a submission, and the form of it that can be published. */
#pragma once

#include "schema/secrets/secrets.h"
#include "schema/submission.h"

/* Adds those of a submission, and of the variables that its job inherits. Either may be NULL. */
void withhold_gather(Secrets *secrets, const Submission *submission, char **environment);
/* A copy that can be published. If that differs, it is `withheld`: it tells what was run, but cannot be run.
 */
Submission *withhold_submission(const Secrets *secrets, const Submission *submission);

/* These are published, so they cover no secret: a guess at one could be checked against them. */
char *withhold_spec_digest(const Submission *submission);
/* Of a workload's command or path, and the hashes of the job's files. */
char *withhold_workload_digest(const char *workload, json_t *file_hashes);
