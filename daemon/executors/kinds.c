#include "daemon/executors/local/local.h"
#include "daemon/executors/slurm/cluster.h"

const ExecutorKind *const executor_kinds[] = {
    &local_executor,
    &slurm_executor,
    NULL,
};
