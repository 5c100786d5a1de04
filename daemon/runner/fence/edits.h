/* The files in which a job's variants differ. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Their paths from the top of a checkout. The variants must be placed. */
GPtrArray *edits_list(const Attempt *attempt);
