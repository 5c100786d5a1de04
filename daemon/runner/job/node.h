/* What is different on a cluster's node, where there is no daemon and the scheduler hands out the GPU. */
#pragma once

#include "daemon/runner/job/attempt.h"

typedef enum { CLAIM_FIRST, CLAIM_RESTARTED, CLAIM_DUPLICATE } Claim;

/* Makes sure that one start of one of the cluster's jobs works in the folder. */
Claim node_claim(const Attempt *attempt);
/* Finds the GPU that the job was given, and sets the attempt's. */
bool node_find_gpu(Attempt *attempt, GError **error);
