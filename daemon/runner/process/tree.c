#include "daemon/runner/process/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "schema/journal.h"

bool tree_read_status(const char *path, ProcessStatus *status)
{
    char text[256] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return false;
    /* The name, in brackets, may itself hold spaces and brackets. */
    char *rest = strrchr(text, ')');
    if (!rest || strlen(rest) < 4)
        return false;
    status->pid = (pid_t)strtol(text, NULL, 10);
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

/* A ProcessStatus for each. */
static GPtrArray *all_processes(void)
{
    GPtrArray *processes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        g_autofree char *path = g_build_filename("/proc", name, "stat", NULL);
        ProcessStatus status;
        if (g_ascii_isdigit(*name) && tree_read_status(path, &status))
            g_ptr_array_add(processes, g_memdup2(&status, sizeof status));
    }
    return processes;
}

/* Those of `processes` that descend from `top`, borrowed. */
static GPtrArray *descendants(const GPtrArray *processes, pid_t top)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    g_hash_table_add(ours, GINT_TO_POINTER(top));
    for (guint known = 0; known < g_hash_table_size(ours);) {
        known = g_hash_table_size(ours);
        EACH(ProcessStatus, process, processes) {
            void *pid = GINT_TO_POINTER(process->pid);
            if (g_hash_table_contains(ours, pid) ||
                !g_hash_table_contains(ours, GINT_TO_POINTER(process->parent)))
                continue;
            g_hash_table_add(ours, pid);
            g_ptr_array_add(found, process);
        }
    }
    return found;
}

GArray *tree_list(pid_t top)
{
    g_autoptr(GPtrArray) all = all_processes();
    g_autoptr(GPtrArray) ours = descendants(all, top);
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    EACH(const ProcessStatus, process, ours)
        g_array_append_val(pids, process->pid);
    return pids;
}

void tree_signal(int signal_number)
{
    g_autoptr(GPtrArray) all = all_processes();
    g_autoptr(GPtrArray) ours = descendants(all, getpid());
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    EACH(const ProcessStatus, process, ours) {
        bool is_new_group = g_hash_table_add(groups, GINT_TO_POINTER(process->group));
        /* Signalling the group also reaches what has forked since the scan. */
        if (process->group == getpgrp() || process->group <= 1)
            kill(process->pid, signal_number);
        else if (is_new_group)
            kill(-process->group, signal_number);
    }
}

/* Reaps what has exited, and says whether any child remains. */
static bool has_children(void)
{
    for (;;) {
        pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);
        if (reaped <= 0)
            return reaped == 0;
    }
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
        g_autoptr(GPtrArray) processes = all_processes();
        EACH(const ProcessStatus, process, processes) {
            bool in_session = session && process->session == session;
            if (process->state == 'Z' || !(in_session || has_tag(process->pid, entry)))
                continue;
            if (!process->is_guard)
                kill(process->pid, SIGKILL);
            clean = 0;
        }
        g_usleep(pause_us);
        pause_us = clean ? pause_us : MIN(2 * pause_us, 100000);
    }
}
