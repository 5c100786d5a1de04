/* A lease's folder: all that matrixd shares with the lease process, matrix-lease, which runs the config's
 * commands before and after that lease. It is there from before the first command until the second has been
 * recorded.
 *
 * The lease process writes each command's CommandRun to a file with its moment's name. On its control socket
 * it sends a byte once the first is over, and gets one when nothing uses the device any more. It exits with 0
 * once it has run the second. */
#pragma once

#include "schema/lease.h"

#define LEASE_PLAN_FILE "plan.json"
#define LEASE_LOCK_FILE "lock" /* held for as long as a lease process lives */

enum { LEASE_CONTROL_FD = 3 };

#define LEASE_PLAN(X)                                                                                        \
    X(TEXT, device, .required = true)                                                                        \
    X(TEXT, holder, .required = true)                                                                        \
    X(ID, job)                                                                                               \
    X(INT, attempt)                                                                                          \
    X(TEXT, before)                                                                                          \
    X(TEXT, after)                                                                                           \
    X(INT, timeout_ns)                                                                                       \
    X(PAIRS, variables)                                                                                      \
    X(TEXT, tag, .required = true) /* the JOB_TAG_VARIABLE of the commands' processes, */                    \
    X(TEXT, job_tag)               /* and of the job's */                                                    \
    X(BOOL, is_before_recorded)
DECLARE_RECORD(LeasePlan, lease_plan, LEASE_PLAN)

/* NULL if there is none. */
static inline const char *lease_plan_command(const LeasePlan *plan, LeaseMoment moment)
{
    return moment == LEASE_BEFORE ? plan->before : plan->after;
}

/* One of the folder's files, as a record. */
void *lease_folder_read(const char *dir, const char *name, const RecordType *type, GError **error);
/* For the daemon's user alone, since nothing in it is masked. */
bool lease_folder_write(const char *dir, const char *name, const RecordType *type, const void *record,
                        GError **error);
