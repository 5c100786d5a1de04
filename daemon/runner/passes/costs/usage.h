/* What a worker's processes have used, as Linux tells it. A figure that cannot be read is NaN. */
#pragma once

#include "schema/util/base.h"

/* Its resident memory, less what files back. */
double usage_held_bytes(pid_t pid);
/* Starts its peak of resident memory again, and returns that. */
double usage_reset_peak(pid_t pid);
double usage_peak_bytes(pid_t pid);

/* Of its descendants that have yet to be reaped. */
typedef struct {
    guint count;
    double cpu_ns;     /* of them all */
    double peak_bytes; /* of the largest */
} Descendants;

Descendants usage_of_descendants(pid_t pid);
