#include "daemon/worker/digest.h"

#include <string.h>
#include <unistd.h>

enum { LANES = 4 };

/* One to one in each argument, so a difference in a single word always shows. */
static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 32;
}

uint64_t digest_add(uint64_t digest, const void *data, size_t size_bytes)
{
    const unsigned char *bytes = data;
    uint64_t lanes[LANES] = { 0 }, words[LANES];
    size_t at = 0;
    for (; at + sizeof words <= size_bytes; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        for (int i = 0; i < LANES; i++)
            lanes[i] = mix(lanes[i], words[i]);
    }
    for (int i = 0; i < LANES; i++)
        digest = mix(digest, lanes[i]);
    for (; at < size_bytes; at++)
        digest = mix(digest, bytes[at]);
    return mix(digest, size_bytes);
}

uint64_t digest_add_file(uint64_t digest, int fd)
{
    char buffer[65536];
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, buffer, sizeof buffer, at)) > 0; at += got)
        digest = digest_add(digest, buffer, (size_t)got);
    return digest;
}
