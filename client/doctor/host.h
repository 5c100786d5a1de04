/* What about this host makes timings noisy, and what to do about it. */
#pragma once

#include "schema/device.h"

typedef struct {
    double busy, stolen; /* shares of all CPU time; NaN if unknown */
    bool boosts, shares_cores, is_virtual, has_quota;
    char governor[32], clock[32];
} Host;

/* Takes a third of a second. */
Host host_read(void);

#define HOST_FINDING(X) X(TEXT, check) X(BOOL, ok) X(TEXT, finding) X(TEXT, remedy) /* NULL if it is ok */
DECLARE_RECORD(HostFinding, host_finding, HOST_FINDING)

/* Each of these adds to a list of HostFinding. */
G_GNUC_PRINTF(4, 5)
void host_add_finding(GPtrArray *findings, const char *check, const char *remedy, const char *format, ...);
void host_judge(const Host *host, GPtrArray *findings);
void host_judge_gpu(const ListedDevice *gpu, GPtrArray *findings);
