#include "daemon/worker/attach.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/worker/channel.h"

/* The socket is named from within its folder, whose path may be too long for an address. */
__attribute__((constructor)) static void attach(void)
{
    const char *folder = getenv(ATTACH_VARIABLE);
    if (!folder)
        return;
    struct sockaddr_un address = { AF_UNIX, ATTACH_SOCKET };
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || chdir(folder) < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        dup2(fd, CHANNEL_FD) < 0 || chdir(ATTACH_START) < 0) {
        perror("matrix-worker: cannot reach `matrixctl debug`");
        _exit(2);
    }
    if (fd != CHANNEL_FD)
        close(fd);
    unsetenv(ATTACH_VARIABLE);
}
