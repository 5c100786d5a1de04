#include "daemon/runner/process/affinity.h"

#include "daemon/runner/process/tree.h"

void affinity_init(Affinity *affinity)
{
    CPU_ZERO(&affinity->allowed);
    sched_getaffinity(0, sizeof affinity->allowed, &affinity->allowed);
    affinity->chosen = affinity->allowed;
}

void affinity_choose(Affinity *affinity)
{
    int cpu = sched_getcpu();
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return;
    CPU_ZERO(&affinity->chosen);
    CPU_SET(cpu, &affinity->chosen);
}

void affinity_apply(const Affinity *affinity, pid_t pid, bool pinned)
{
    /* Where this is refused, timing is noisier but no less fair. */
    sched_setaffinity(pid, sizeof(cpu_set_t), pinned ? &affinity->chosen : &affinity->allowed);
}

void affinity_move_aside(const Affinity *affinity, pid_t pid)
{
    cpu_set_t others;
    CPU_XOR(&others, &affinity->allowed, &affinity->chosen);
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
