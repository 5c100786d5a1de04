#include "daemon/runner/process/affinity.h"

#include "daemon/runner/process/tree.h"

void affinity_init(Affinity *affinity)
{
    CPU_ZERO(&affinity->allowed);
    sched_getaffinity(0, sizeof affinity->allowed, &affinity->allowed);
    affinity->chosen = affinity->common = affinity->allowed;
}

void affinity_narrow(Affinity *affinity, const cpu_set_t *own)
{
    if (own)
        CPU_AND(&affinity->common, &affinity->common, own);
}

void affinity_choose(Affinity *affinity)
{
    bool is_narrowed = !CPU_EQUAL(&affinity->common, &affinity->allowed) &&
                       sched_setaffinity(0, sizeof(cpu_set_t), &affinity->common) == 0;
    int cpu = sched_getcpu();
    if (is_narrowed)
        sched_setaffinity(0, sizeof(cpu_set_t), &affinity->allowed);
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return;
    CPU_ZERO(&affinity->chosen);
    CPU_SET(cpu, &affinity->chosen);
}

/* A variant that its launcher keeps off the chosen CPU is pinned to the last of its own. */
cpu_set_t affinity_cpus(const Affinity *affinity, const cpu_set_t *own, bool pinned)
{
    if (!own)
        return pinned ? affinity->chosen : affinity->allowed;
    if (!pinned)
        return *own;
    cpu_set_t cpus;
    CPU_AND(&cpus, &affinity->chosen, own);
    for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && !CPU_COUNT(&cpus); cpu--)
        if (CPU_ISSET(cpu, own))
            CPU_SET(cpu, &cpus);
    return cpus;
}

void affinity_apply(const Affinity *affinity, pid_t pid, const cpu_set_t *own, bool pinned)
{
    /* Where this is refused, timing is noisier but no less fair. */
    cpu_set_t cpus = affinity_cpus(affinity, own, pinned);
    sched_setaffinity(pid, sizeof cpus, &cpus);
}

void affinity_move_aside(const Affinity *affinity, pid_t pid, const cpu_set_t *own)
{
    cpu_set_t all = affinity_cpus(affinity, own, false), others;
    CPU_XOR(&others, &all, &affinity->chosen);
    CPU_AND(&others, &others, &all);
    sched_setaffinity(pid, sizeof others, &others); /* refused if there are none */
}

int affinity_other_threads(pid_t pid, bool *any_running)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) dir = g_dir_open(tasks, 0, NULL);
    int count = 0;
    *any_running = false;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(tasks, name, "stat", NULL);
        ProcessStatus status;
        if (!tree_read_status(path, &status) || status.pid == pid)
            continue;
        count++;
        *any_running = *any_running || status.state == 'R';
    }
    return count;
}
