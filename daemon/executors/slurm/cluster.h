/* The executor that has jobs measured by Slurm. */
#pragma once

#include "daemon/executors/executor.h"

extern const ExecutorKind slurm_executor;
