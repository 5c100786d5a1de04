#include "daemon/worker/surroundings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/channel.h"

static int folder;
static char **variables;

void surroundings_save(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    folder = open(".", O_PATH | O_CLOEXEC);
    variables = channel_require_memory(calloc(count + 1, sizeof *variables));
    for (size_t i = 0; i < count; i++)
        variables[i] = environ[i];
}

static bool is_environment_saved(void)
{
    for (size_t i = 0; environ && environ[i] == variables[i]; i++)
        if (!variables[i])
            return true;
    return false;
}

void surroundings_restore(void)
{
    if (fchdir(folder) < 0)
        channel_abort("cannot return to the folder that the workload started in: %s", strerror(errno));
    /* A library's thread may be reading the environment, so it is left alone where it can be. */
    if (is_environment_saved())
        return;
    clearenv();
    for (char **variable = variables; *variable; variable++)
        putenv(*variable);
}
