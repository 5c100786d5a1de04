/* Where things are when nothing says otherwise. All results are newly allocated. */
#pragma once

#include "schema/util/base.h"

#define SYSTEM_SOCKET "/run/matrixd/matrixd.sock"

/* Whether a socket's address, which may be NULL, is on another host. */
static inline bool paths_is_remote(const char *socket)
{
    return socket && g_str_has_prefix(socket, "ssh://");
}

char *paths_state_dir(void);
char *paths_user_socket(void);
/* One of our programs: they are all installed in one folder. */
char *paths_program(const char *name);
/* One of our shared libraries: beside the programs in a build folder, or in lib/matrixd once installed. */
char *paths_library(const char *name);
