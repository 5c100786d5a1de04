/* matrix-worker: the process that loads a native workload, or runs a command, for matrix-run. As
 * `matrix-worker cupti`, it says which CUPTI it would trace with. keeper.h has `matrix-worker keep`. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "daemon/gpu/nvidia/tracer.h"
#include "daemon/worker/channel.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/workloads.h"

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "cupti") == 0) {
        const char *identity = tracer_identify();
        return !identity || puts(identity) < 0;
    }
    if (argc == 4 && strcmp(argv[1], "keep") == 0)
        return keeper_run(argv[2], argv[3]);
    if (argc >= 3 && fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) == 0) {
        if (strcmp(argv[1], "native") == 0)
            native_serve(argv[2]);
        if (strcmp(argv[1], "command") == 0 || strcmp(argv[1], "quiet-command") == 0)
            command_serve(argv + 2, strcmp(argv[1], "command") == 0);
    }
    fputs("matrix-worker is started by matrix-run: submit a job with matrixctl\n", stderr);
    return 2;
}
