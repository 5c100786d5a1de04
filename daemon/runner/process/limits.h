/* What the user's processes inherit from this one: descriptors, CPUs and resource limits. */
#pragma once

#include "schema/submission.h"

/* They get neither the daemon's descriptors nor the right to fill the disk with cores. */
void limits_isolate(void);
/* An empty list is any CPU. */
void limits_keep_to_cpus(const GArray *list);
/* Takes on the CPUs and the limits of `ab`'s caller, as far as the daemon has them to give. */
void limits_resemble_caller(const Caller *process);
