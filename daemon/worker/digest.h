/* A quick checksum, to tell whether a call left the same bytes as the one before. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Continues `digest`, which starts as any constant. */
uint64_t digest_add(uint64_t digest, const void *data, size_t size_bytes);
/* The same for a file's content. */
uint64_t digest_add_file(uint64_t digest, int fd);
