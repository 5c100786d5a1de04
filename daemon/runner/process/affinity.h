/* Keeps the variants' turns on one CPU, so that neither is favoured by its core. */
#pragma once

#include <sched.h>

#include "schema/util/base.h"

typedef struct {
    cpu_set_t allowed, chosen;
    cpu_set_t common; /* those that every variant may use */
} Affinity;

void affinity_init(Affinity *affinity);
/* `own` is the CPUs that a variant's launcher gives it, here and below. NULL is all that are allowed. */
void affinity_narrow(Affinity *affinity, const cpu_set_t *own);
/* Chooses the CPU that the scheduler has given this process, which is likely an idle one. */
void affinity_choose(Affinity *affinity);
/* The CPUs of a process that is pinned, or released. */
cpu_set_t affinity_cpus(const Affinity *affinity, const cpu_set_t *own, bool pinned);
/* Pins or releases a process's main thread; 0 is this process. */
void affinity_apply(const Affinity *affinity, pid_t pid, const cpu_set_t *own, bool pinned);
/* Gives it any CPU but the chosen one, if there is another. */
void affinity_move_aside(const Affinity *affinity, pid_t pid, const cpu_set_t *own);

/* How many threads a process has besides its main one, and whether any of them is running. */
int affinity_other_threads(pid_t pid, bool *any_running);
