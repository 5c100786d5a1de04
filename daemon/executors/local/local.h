/* The executor that runs each stage as a matrix-run on this host. */
#pragma once

#include "daemon/executors/executor.h"

extern const ExecutorKind local_executor;
