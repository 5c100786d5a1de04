/* What about this host makes timings noisy, and what to do about it. */
#pragma once

#include "schema/util/json.h"

typedef struct {
    double busy, stolen; /* shares of all CPU time; NaN if unknown */
    bool boosts, shares_cores, is_virtual, has_quota;
    char governor[32], clock[32];
} Host;

/* Takes a third of a second. */
Host host_read(void);

/* Findings are {check, ok, finding, remedy}; the remedy is null where there is nothing to do. */
G_GNUC_PRINTF(4, 5)
void host_add_finding(json_t *findings, const char *check, const char *remedy, const char *format, ...);
void host_judge(const Host *host, json_t *findings);
/* `gpu` is an entry of the daemon's `devices`. Returns whether a job could have it now. */
bool host_judge_gpu(const json_t *gpu, json_t *findings);
