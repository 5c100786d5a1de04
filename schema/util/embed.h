/* Files that the `embed` script compiles into a program, so that it needs no data folder. */
#pragma once

#include <stddef.h>

/* Tables of these end with a NULL name. `data` is followed by a NUL that `size` does not count. */
typedef struct {
    const char *name;
    const char *data;
    size_t size;
} EmbeddedFile;
