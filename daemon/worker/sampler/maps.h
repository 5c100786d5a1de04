/* Tells matrix-run which files this process's addresses lie in, since it may be gone when they are read. */
#pragma once

#include <stdint.h>

/* Logs the process's maps, unless those that it logged last hold all these addresses. */
void maps_cover(const uint64_t *addresses, int count, uint64_t era);
