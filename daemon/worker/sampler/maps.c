/* It reads /proc, since the loader's own list is behind a lock that the interrupted code may be taking. */
#include "daemon/worker/sampler/maps.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/sampler/writer.h"

/* An unwinder that has lost its way gives addresses that no map holds, and again in the next sample. */
enum { MAX_RANGES = 4096, TEXT_BYTES = 1 << 20, SAMPLES_AFTER_A_VAIN_READ = 200 };

static struct {
    atomic_int holder; /* the process that has a thread here: a child may inherit its parent's */
    uint64_t era;
    int rest;
    int count;
    struct {
        uint64_t start, end;
    } ranges[MAX_RANGES];
    char text[TEXT_BYTES];
    size_t size_bytes;
} known;

static bool holds(uint64_t address)
{
    for (int low = 0, high = known.count; low < high;) {
        int middle = (low + high) / 2;
        if (address < known.ranges[middle].start)
            high = middle;
        else if (address >= known.ranges[middle].end)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

static bool holds_all(const uint64_t *addresses, int count)
{
    for (int i = 0; i < count; i++)
        if (!holds(addresses[i]))
            return false;
    return true;
}

/* Keeps the line at the end of the text if it is executable: "START-END rwxp ...". */
static void end_line(size_t start)
{
    char *rest;
    uint64_t first = strtoull(known.text + start, &rest, 16), last = strtoull(rest + 1, &rest, 16);
    if (rest[3] != 'x' || known.count == MAX_RANGES) {
        known.size_bytes = start;
        return;
    }
    known.ranges[known.count].start = first;
    known.ranges[known.count].end = last;
    known.count++;
}

static void read_maps(void)
{
    static char chunk[8192];
    ssize_t got = readlink("/proc/self/exe", known.text, PATH_MAX);
    known.size_bytes = got > 0 ? (size_t)got : 0;
    known.text[known.size_bytes++] = '\n';
    known.count = 0;
    size_t start = known.size_bytes;
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    while ((got = read(fd, chunk, sizeof chunk)) > 0 && known.size_bytes + sizeof chunk < TEXT_BYTES) {
        for (ssize_t i = 0; i < got; i++) {
            known.text[known.size_bytes++] = chunk[i];
            if (chunk[i] != '\n')
                continue;
            end_line(start);
            start = known.size_bytes;
        }
    }
    close(fd);
    known.size_bytes = start;
}

static void log_maps(void)
{
    EntryHead *head = writer_reserve(sizeof *head + known.size_bytes + 1);
    if (!head)
        return;
    memcpy(head + 1, known.text, known.size_bytes);
    writer_finish(head, ENTRY_MAPS);
}

void maps_cover(const uint64_t *addresses, int count, uint64_t era)
{
    int pid = (int)(uint32_t)era;
    if (atomic_exchange(&known.holder, pid) == pid)
        return;
    if (known.rest)
        known.rest--;
    if (known.era != era || (!known.rest && !holds_all(addresses, count))) {
        read_maps();
        log_maps();
        known.era = era;
        known.rest = holds_all(addresses, count) ? 0 : SAMPLES_AFTER_A_VAIN_READ;
    }
    atomic_store(&known.holder, 0);
}
