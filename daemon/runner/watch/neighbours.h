/* Tells the job's own processes on its GPU from foreign ones, and records those. */
#pragma once

#include "daemon/gpu/vendor.h"
#include "daemon/runner/job/attempt.h"

typedef struct Neighbours Neighbours;

Neighbours *neighbours_new(Attempt *attempt, const GpuVendor *vendor);
void neighbours_free(Neighbours *neighbours);

/* The job's processes have ended. Describes a foreign one that was in the way, and has been taken for the
 * job's own since the last call or is not listed; or returns NULL. */
char *neighbours_release(Neighbours *neighbours);
/* Waits until no process is in the way. None of the job's may be running. */
void neighbours_wait(Neighbours *neighbours);
/* Where ids cannot tell, takes the processes that have come since the last look for the job's own.
 * `with_context` says that there must be some. */
void neighbours_adopt(Neighbours *neighbours, bool with_context);
/* Describes a foreign process that is in the way and has worked since the last look, or returns NULL. Without
 * `with_context`, all of the job's have left the GPU. */
char *neighbours_find_intruder(Neighbours *neighbours, bool with_context);
/* The same while a program of the job's is running, which may start processes at any time. */
char *neighbours_glance(Neighbours *neighbours);
