#include "daemon/runner/process/limits.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

void limits_isolate(void)
{
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; fds && (name = g_dir_read_name(fds));)
        if (strtol(name, NULL, 10) > STDERR_FILENO)
            fcntl((int)strtol(name, NULL, 10), F_SETFD, FD_CLOEXEC);
    struct rlimit core;
    if (getrlimit(RLIMIT_CORE, &core) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, core.rlim_max });
    signal(SIGPIPE, SIG_IGN);
}

static cpu_set_t cpu_set_of(const GArray *list)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (guint i = 0; i < list->len; i++)
        CPU_SET(g_array_index(list, int64_t, i), &cpus);
    return cpus;
}

void limits_keep_to_cpus(const GArray *list)
{
    cpu_set_t cpus = cpu_set_of(list);
    if (CPU_COUNT(&cpus) && sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        fprintf(stderr, "matrix-run: cannot keep to the configured CPUs: %s\n", g_strerror(errno));
}

static void set_soft_limit(int resource, int64_t value)
{
    struct rlimit limit;
    if (value == NO_INT || getrlimit(resource, &limit) < 0)
        return;
    limit.rlim_cur = MIN((rlim_t)value, limit.rlim_max);
    setrlimit(resource, &limit);
}

void limits_resemble_caller(const Caller *process)
{
    cpu_set_t wanted = cpu_set_of(process->cpus), allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        CPU_AND(&wanted, &wanted, &allowed);
    if (CPU_COUNT(&wanted))
        sched_setaffinity(0, sizeof wanted, &wanted);
    set_soft_limit(RLIMIT_STACK, process->stack_bytes);
    set_soft_limit(RLIMIT_NOFILE, process->open_files);
}
