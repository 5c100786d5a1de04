/* The user's tool. It runs in the user's folder, on the user's terminal, with the workload's environment. */
#pragma once

#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/launch.h"

typedef struct {
    char **words; /* the first is a path; none if the workload runs by itself */
    char **users_env;
} Tool;

bool tool_is_gdb(const Tool *tool);
/* Starts it on the launch's program, and from then on passes signals to it. If it is gdb, it first runs
 * `gdb_commands`. */
bool tool_start(const Tool *tool, const PlacedVariant *placed, Launch *launch, const char *gdb_commands,
                Launched *process, GError **error);
/* Its exit status, as a shell gives it. */
int tool_wait(Launched *process);

/* A line for the user, safe for a terminal. */
G_GNUC_PRINTF(1, 2) void tool_say(const char *format, ...);
