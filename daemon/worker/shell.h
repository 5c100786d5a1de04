/* Runs a command's process and takes in what it prints. */
#pragma once

#include "daemon/worker/slices.h"

typedef struct {
    Slice time;         /* its own time is the CPU time of all its processes */
    int64_t peak_bytes; /* of the largest of them */
    int status;
    bool printed;
} Exit;

void shell_init(void);
/* Runs a shell with its arguments. Its standard output replaces the content of the file `output`, or with -1
 * goes to a pipe. `logged` passes its standard error on. A crash, or a command that cannot start, ends the
 * case. */
Exit shell_run(char *const *command, int output, bool logged);
/* The last lines of the latest command's standard error. */
const char *shell_errors(void);
