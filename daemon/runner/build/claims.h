/* A job claims its cache entries from when it finds them until it has been measured, so that no other job
 * gives them another checkout while it waits. A claim only saves work: a job looks again before it measures.
 */
#pragma once

#include "daemon/runner/job/attempt.h"

typedef struct Claims Claims;

Claims *claims_new(const Attempt *attempt);
/* Call it with the entry locked. The claim ends with this process, or with claims_free(). */
void claims_add(Claims *claims, const char *entry);
/* Makes them last until claim_release(), or for a day. */
void claims_keep(const Claims *claims);
void claims_free(Claims *claims);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Claims, claims_free)

void claim_release(const Attempt *attempt, const char *entry);
/* Whether another job has one. Call it with the entry locked. */
bool claim_is_held(const Attempt *attempt, const char *entry);
