/* The files that matrix-run carries within itself: the workload header and the Python worker. */
#pragma once

#include "schema/util/base.h"

const char *assets_header(void);
/* Writes the Python worker into the cache, once for each version. Returns the folder to import it from. */
char *assets_install_python(const char *cache_dir, GError **error);
