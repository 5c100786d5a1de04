/* Keeps the variants' turns on one CPU, so that neither is favoured by its core. */
#pragma once

#include <sched.h>

#include "schema/util/base.h"

typedef struct {
    cpu_set_t allowed, chosen;
} Affinity;

void affinity_init(Affinity *affinity);
/* Chooses the CPU that the scheduler has given this process, which is likely an idle one. */
void affinity_choose(Affinity *affinity);
/* Pins or releases a process's main thread; 0 is this process. */
void affinity_apply(const Affinity *affinity, pid_t pid, bool pinned);
/* Gives it any CPU but the chosen one, if there is another. */
void affinity_move_aside(const Affinity *affinity, pid_t pid);

/* How many threads a process has besides its main one, and whether any of them is running. */
int affinity_other_threads(pid_t pid, bool *any_running);
