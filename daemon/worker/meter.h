/* Measures the calls of a native workload: the clocks, and in their passes the GPU's trace or the heap. */
#pragma once

#include "daemon/worker/channel.h"

/* Opens the GPU if the job gives this process one. A failure ends the worker. */
void meter_open(void);
bool meter_has_gpu(void);
/* Ends the case with the driver's message, if there is one. */
void meter_require(const char *problem);
/* Waits for the GPU, if there is one. */
void meter_fence(void);

/* Forgets the totals. `reported` says that the calls to come are not warm-up. */
void meter_reset(bool reported);
/* Around a batch of calls, which on a GPU is one call. */
void meter_start(void);
void meter_stop(void);
/* Replies to `run` with the totals. `used` may be NULL. */
void meter_report(const Used *used);
