#include "daemon/runner/process/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "schema/journal.h"

typedef struct {
    pid_t pid;
    ProcessStatus status;
} Process;

bool tree_read_status(const char *path, ProcessStatus *status)
{
    char text[256] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    /* The name, in brackets, may itself hold spaces and brackets. */
    char *rest = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (!rest || strlen(rest) < 4)
        return false;
    status->state = rest[2];
    status->parent = (pid_t)strtol(rest + 3, &rest, 10);
    status->group = (pid_t)strtol(rest, &rest, 10);
    status->session = (pid_t)strtol(rest, NULL, 10);
    status->is_guard = strstr(text, " (" GUARD_NAME ") ") != NULL;
    return true;
}

bool tree_contains(pid_t pid)
{
    for (ProcessStatus status = { .parent = pid }; status.parent > 1;) {
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", status.parent);
        if (!tree_read_status(path, &status))
            return false;
        if (status.parent == getpid())
            return true;
    }
    return false;
}

static GArray *all_processes(void)
{
    GArray *processes = g_array_new(false, false, sizeof(Process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        char path[64];
        Process process = { .pid = (pid_t)strtol(name, NULL, 10) };
        snprintf(path, sizeof path, "/proc/%d/stat", process.pid);
        if (process.pid > 0 && tree_read_status(path, &process.status))
            g_array_append_val(processes, process);
    }
    return processes;
}

static GArray *descendants(void)
{
    g_autoptr(GArray) processes = all_processes();
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    GArray *found = g_array_new(false, false, sizeof(Process));
    g_hash_table_add(ours, GINT_TO_POINTER(getpid()));
    for (bool grew = true; grew;) {
        grew = false;
        for (guint i = 0; i < processes->len; i++) {
            const Process *process = &g_array_index(processes, Process, i);
            if (!g_hash_table_contains(ours, GINT_TO_POINTER(process->status.parent)) ||
                !g_hash_table_add(ours, GINT_TO_POINTER(process->pid)))
                continue;
            grew = true;
            g_array_append_val(found, *process);
        }
    }
    return found;
}

GArray *tree_list(void)
{
    g_autoptr(GArray) processes = descendants();
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < processes->len; i++)
        g_array_append_val(pids, g_array_index(processes, Process, i).pid);
    return pids;
}

void tree_signal(int signal_number)
{
    g_autoptr(GArray) processes = descendants();
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < processes->len; i++) {
        const Process *process = &g_array_index(processes, Process, i);
        /* Signalling the group also reaches what has forked since the scan. */
        if (process->status.group == getpgrp() || process->status.group <= 1)
            kill(process->pid, signal_number);
        else if (g_hash_table_add(groups, GINT_TO_POINTER(process->status.group)))
            kill(-process->status.group, signal_number);
    }
}

/* Reaps what has exited, and says whether any child remains. */
static bool has_children(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
        continue;
    return reaped == 0;
}

void tree_end(int64_t grace_ns)
{
    if (grace_ns > 0 && has_children()) {
        tree_signal(SIGTERM);
        tree_signal(SIGCONT);
        for (int64_t deadline = monotonic_ns() + grace_ns; has_children() && monotonic_ns() < deadline;)
            g_usleep(2000);
    }
    for (gulong pause_us = 200; has_children(); pause_us = MIN(2 * pause_us, 50000)) {
        tree_signal(SIGKILL);
        g_usleep(pause_us);
    }
}

static bool has_tag(pid_t pid, const char *entry)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *env = NULL;
    size_t size = 0;
    g_file_get_contents(path, &env, &size, NULL);
    for (size_t at = 0; at < size; at += strlen(env + at) + 1)
        if (g_str_has_prefix(env + at, entry))
            return true;
    return false;
}

void tree_end_strays(const char *tag, pid_t session)
{
    /* A process that keeps forking can slip through one scan. */
    enum { CLEAN_SCANS = 3 };
    g_autofree char *entry = g_strconcat(JOB_TAG_VARIABLE "=", tag, NULL);
    for (gulong clean = 0, pause_us = 200; clean < CLEAN_SCANS; clean++) {
        g_autoptr(GArray) processes = all_processes();
        for (guint i = 0; i < processes->len; i++) {
            const Process *process = &g_array_index(processes, Process, i);
            if (process->status.state == 'Z' ||
                !((session && process->status.session == session) || has_tag(process->pid, entry)))
                continue;
            if (!process->status.is_guard)
                kill(process->pid, SIGKILL);
            clean = 0;
        }
        g_usleep(pause_us);
        pause_us = clean ? pause_us : MIN(2 * pause_us, 100000);
    }
}
