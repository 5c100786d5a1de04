/* A program of the user's, started directly or through a launcher. In a launcher it is the child of a keeper,
 * which daemon/worker/keeper.h describes. Every `launcher` here may be NULL. */
#pragma once

#include "daemon/runner/process/keeping.h"

typedef struct {
    pid_t pid;           /* of the program; 0 once it has been reaped */
    pid_t inner_pid;     /* the same, as the program knows it */
    Keeper keeper;       /* whose id is 0 if there is none */
    int64_t started_ns;  /* once the launcher had done its part */
    struct rusage usage; /* once it has been reaped: under a launcher, that of the program and its children */
} Launched;

/* Starts the launcher once with nothing to run, and has it learned. Fails if it cannot be supervised. */
bool launched_probe(Launcher *launcher, GError **error);

/* In a launcher, the child's argv[0] may also be a name on its PATH. */
bool launched_start(Launched *launched, const Launcher *launcher, const Child *child, GError **error);
/* Waits up to `limit_ns` for it to end, and says whether it has. */
bool launched_await(const Launched *launched, int64_t limit_ns);
/* The same for one that runs alone. Orphans are reaped meanwhile, since it may be waiting for one to
 * disappear. */
bool launched_attend(const Launched *launched, int64_t limit_ns);
/* Kills it if it still runs, lets the launcher clean up, and returns the wait status. What it started may be
 * left for tree_end(). */
int launched_reap(Launched *launched);
/* Waits for as long as it runs, and then reaps it. */
int launched_wait(Launched *launched);
/* The ids of the program and all that it has started, as pid_t. */
GArray *launched_list(const Launched *launched);

/* Runs a spec's command, then ends whatever it left running. `*status` is a wait status. `output` is a file
 * that takes its standard output, or NULL. */
bool launched_run_shell(const Launcher *launcher, const char *role, const char *command, char **env,
                        const char *dir, const char *output, int *status, GError **error);
/* What a program prints; NULL if it is missing or fails. `argv` ends with NULL, which the macro adds. */
char *launched_ask_argv(const Launcher *launcher, char **env, const char *const *argv);
#define launched_ask(launcher, env, ...)                                                                     \
    launched_ask_argv(launcher, env, (const char *const[]){ __VA_ARGS__, NULL })
