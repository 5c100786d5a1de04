/* `matrix-worker keep FOLDER SOCKET` is all that a launcher is ever asked to run. This keeper connects to
 * matrix-run, is told what to start, and says how that ended. So it does not matter what a launcher does to
 * descriptors, variables, the working folder or an exit status, and none of its costs is the program's. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

/* The keeper's id, which tells a process that it is a worker and not a worker's child. */
#define KEEPER_VARIABLE "MATRIX_KEEPER"

/* The descriptors that come with the orders: the program's first four, and then those that are lent. The
 * keeper holds each of them at KEEPER_FIRST_FD and up, where /proc shows it to the processes inside. */
enum { KEEPER_OWN_FDS = 4, KEEPER_MAX_FDS = 8, KEEPER_FIRST_FD = 64 };

/* The keeper sends one on connecting, and the program another just before it is executed. */
typedef struct {
    int32_t pid;      /* as the sender knows it */
    int32_t proc_pid; /* and as its /proc does; 0 if it has none */
} KeeperGreeting;

/* Texts follow, each with its NUL: the folder, the arguments, and the environment. */
typedef struct {
    uint32_t text_bytes, n_arguments, n_variables;
    uint32_t has_channel;   /* otherwise the fourth descriptor is not used */
    uint32_t in_foreground; /* it stays in the keeper's process group */
} KeeperOrders;

typedef struct {
    int32_t status;
    struct rusage usage; /* of the program, and of all that it left and that has ended */
} KeeperReport;

/* Returns the status to exit with. */
int keeper_run(const char *folder, const char *socket_name);
