/* Starting the user's processes. Each gets its own process group, and writes to the job's log. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    const char *const *argv; /* argv[0] is a path */
    char **env;
    const char *dir;
    int channel_fd;     /* becomes descriptor 3; or -1 */
    const int *pipe_fd; /* takes all its output in place of the log; may be NULL */
    const char *log;    /* a file that does so; may be NULL */
    const char *output; /* a file that takes its standard output instead; may be NULL */
} Child;

/* The process's id, or -1. */
pid_t child_start(const Child *child, GError **error);
/* Runs a spec's command, then ends whatever it left running. `*status` is a wait status. */
bool child_run_shell(const char *command, char **env, const char *dir, int *status, GError **error);
/* The same, with its standard output written to a file. */
bool child_capture_shell(const char *command, char **env, const char *dir, const char *output, int *status,
                         GError **error);

/* Where `program` is on the PATH of `env`, or NULL. */
char *child_find(const char *program, char **env);
/* What a program prints with these arguments, up to NULL; NULL if it is missing or fails. */
G_GNUC_NULL_TERMINATED char *child_ask(char **env, const char *program, ...);

/* These take an environment and return it: with an item in front of a list that colons separate, and with a
 * library preloaded. */
GStrv environ_prepend(GStrv env, const char *name, const char *item);
GStrv environ_preload(GStrv env, const char *path);
