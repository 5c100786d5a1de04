/* Where things are when nothing says otherwise. All results are newly allocated. */
#pragma once

#include "schema/util/base.h"

#define SYSTEM_SOCKET "/run/matrixd/matrixd.sock"

char *paths_state_dir(void);
char *paths_user_socket(void);
/* One of our programs: they are all installed in one folder. */
char *paths_program(const char *name);
/* One of our shared libraries: beside the programs in a build folder, or in lib/matrixd once installed. */
char *paths_library(const char *name);
