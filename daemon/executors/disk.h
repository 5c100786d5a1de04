/* Room on a disk. */
#pragma once

#include "schema/util/base.h"

/* Fails, saying so, unless the folder's disk has room for new work. NULL has. */
bool disk_check_room(const char *dir, GError **error);
