/* Starting the user's processes. Each gets its own process group, and writes to the job's log. */
#pragma once

#include <sched.h>

#include "schema/util/base.h"

typedef struct {
    const char *const *argv; /* argv[0] is a path */
    char **env;
    const char *dir;
    int channel_fd;        /* becomes descriptor 3; or -1 */
    const int *pipe_fd;    /* takes all its output in place of the log; may be NULL */
    const char *log;       /* a file that does so; may be NULL */
    const char *output;    /* a file that takes its standard output instead; may be NULL */
    const cpu_set_t *cpus; /* those that it is kept to, if not this process's; may be NULL */
    const char *role;      /* a word for a launcher's arguments; by default "worker" */
    bool in_foreground;    /* it shares this process's input and process group, and so its terminal */
} Child;

/* A child's first three descriptors. */
typedef struct {
    int fds[3];
} Streams;

/* They are to be -1 beforehand, and cleared whether or not it fails. */
bool child_open_streams(const Child *child, Streams *streams, GError **error);
void streams_clear(Streams *streams);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Streams, streams_clear)

/* The process's id, or -1. */
pid_t child_start(const Child *child, GError **error);
/* Waits up to `limit_ns` for it to end, and says whether it has. It is not reaped. */
bool child_await(pid_t pid, int64_t limit_ns);
/* Kills it with its group, and returns its wait status. */
int child_reap(pid_t pid);

/* Where `program` is on the PATH of `env`, or NULL. */
char *child_find(const char *program, char **env);
/* What a program prints; NULL if it is missing or fails. `words` ends with NULL, which the macro adds. */
char *child_ask_argv(char **env, const char *const *words);
#define child_ask(env, ...) child_ask_argv(env, (const char *const[]){ __VA_ARGS__, NULL })

/* These take an environment and return it: with an item in front of a list that colons separate, and with a
 * library preloaded. */
GStrv environ_prepend(GStrv env, const char *name, const char *item);
GStrv environ_preload(GStrv env, const char *path);
