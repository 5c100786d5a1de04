/* The Python functions that a thread is in, read from the interpreter's own structures. */
#pragma once

#include <stdint.h>

/* Finds the interpreter, if this program is one. */
void cpython_open(void);
/* Stores their keys, from the innermost, logs the codes that are new, and returns how many there are. The
 * interpreter may have been interrupted while it linked a frame, so this may fault. */
int cpython_walk(uint64_t *keys, int capacity, uint64_t era);
