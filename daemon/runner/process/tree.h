/* This process's descendants. The caller is a subreaper, so detaching does not take a process out of the
 * tree. */
#pragma once

#include "schema/util/base.h"

/* The name of the process that watches a stage. */
#define GUARD_NAME "matrix-guard"

typedef struct {
    char state;
    pid_t pid, parent, group, session;
    bool is_guard;
} ProcessStatus;

/* Reads a /proc/.../stat file. */
bool tree_read_status(const char *path, ProcessStatus *status);

bool tree_contains(pid_t pid);
/* The ids of the descendants of `top`, as pid_t. */
GArray *tree_list(pid_t top);
void tree_signal(int signal_number);
/* Ends and reaps every descendant: SIGTERM, then after `grace_ns` SIGKILL until none is left. */
void tree_end(int64_t grace_ns);
/* For a tree whose supervisors were killed: kills every process of this user that is in `session`, or whose
 * JOB_TAG_VARIABLE starts with `tag`, until none is left. A surviving guard is only waited for, as it knows
 * more. */
void tree_end_strays(const char *tag, pid_t session);
