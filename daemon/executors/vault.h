/* What a job or a schedule needs and the database must not hold. It is kept in that job's or schedule's
 * folder, `dir`, for the daemon's user alone. Syncing it is left to the caller. */
#pragma once

#include "daemon/config.h"
#include "schema/secrets/withhold.h"

/* The variables that a job inherits: its submitter's if it came with them, and otherwise the daemon's. */
GStrv vault_environment(const Config *config, const Submission *submission);
/* The secrets of a whole submission, and of what its job would inherit now. */
Secrets *vault_gather(const Config *config, const Submission *submission);

/* Keeps the whole of a submission whose published form is `withheld`. */
bool vault_seal(const char *dir, const Submission *submission, GError **error);
/* The whole of a submission, given the form that the database has. */
Submission *vault_open(const char *dir, const Submission *published, GError **error);

/* Adds to what is masked in all that a job writes. The daemon's environment changes, and logs outlast it. */
bool vault_remember(const char *dir, const Secrets *secrets, GError **error);
Secrets *vault_recall(const char *dir);

#define VAULT_SUBMISSION "submission.json"
#define VAULT_SECRETS "secrets.json"
