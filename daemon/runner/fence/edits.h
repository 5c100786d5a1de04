/* The files in which a job's variants differ. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Their paths from the top of a checkout. Only sides that have been checked out count. */
GPtrArray *edits_list(const Run *run);
