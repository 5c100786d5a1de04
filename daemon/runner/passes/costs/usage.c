#include "daemon/runner/passes/costs/usage.h"

#include <fcntl.h>
#include <math.h>

#include "schema/util/fs.h"

static char *read_file(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return fs_read_trimmed(path);
}

double usage_held_bytes(pid_t pid)
{
    enum { SIZE, RESIDENT, SHARED, N_FIELDS };
    g_autofree char *text = read_file(pid, "statm");
    if (!text)
        return NAN;
    double pages[N_FIELDS];
    char *rest = text;
    for (int i = 0; i < N_FIELDS; i++)
        pages[i] = g_ascii_strtod(rest, &rest);
    return (pages[RESIDENT] - pages[SHARED]) * getpagesize();
}

double usage_peak_bytes(pid_t pid)
{
    static const char key[] = "\nVmHWM:";
    g_autofree char *text = read_file(pid, "status");
    const char *line = text ? strstr(text, key) : NULL;
    return line ? 1024 * g_ascii_strtod(line + strlen(key), NULL) : NAN;
}

/* Where that is refused, the peak is also that of loading the workload. */
double usage_reset_peak(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/clear_refs", pid);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        fs_write_all(fd, "5", 1);
    return usage_peak_bytes(pid);
}

static double cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return 0;
    return (double)(used.tv_sec * SECOND_NS + used.tv_nsec);
}

static void add_descendants(Descendants *all, pid_t pid)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) dir = g_dir_open(tasks, 0, NULL);
    for (const char *thread; dir && (thread = g_dir_read_name(dir));) {
        g_autofree char *name = g_build_filename("task", thread, "children", NULL);
        g_autofree char *children = read_file(pid, name);
        char *rest = children;
        for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
            all->count++;
            all->cpu_ns += cpu_ns(child);
            all->peak_bytes = fmax(all->peak_bytes, usage_peak_bytes(child));
            add_descendants(all, child);
        }
    }
}

Descendants usage_of_descendants(pid_t pid)
{
    Descendants all = { 0 };
    add_descendants(&all, pid);
    return all;
}
