/* matrix-worker: the process that loads a native workload, or runs a command, for matrix-run. As
 * `matrix-worker cupti`, it says which CUPTI it would trace with, and as `matrix-worker copy FOLDER PATH...`
 * it brings files out of a container. keeper.h has `matrix-worker keep`. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/gpu/nvidia/tracer.h"
#include "daemon/worker/channel.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/workloads.h"

/* Each copy is named by its place in the list, from 0. What cannot be read is left out. */
static int copy_files(const char *folder, char **paths)
{
    for (int i = 0; paths[i]; i++) {
        struct stat status;
        int from = stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) ? open(paths[i], O_RDONLY) : -1;
        if (from < 0)
            continue;
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s/%d", folder, i);
        int to = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        for (ssize_t sent = 1; sent > 0;) {
            sent = sendfile(to, from, NULL, 1 << 30);
            if (sent < 0)
                return 1;
        }
        close(from);
        close(to);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "cupti") == 0) {
        const char *identity = tracer_identify();
        return !identity || puts(identity) < 0;
    }
    if (argc >= 3 && strcmp(argv[1], "copy") == 0)
        return copy_files(argv[2], argv + 3);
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
