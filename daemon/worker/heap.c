/* libmatrix-heap.so, preloaded for the allocation pass: counts what one call takes from malloc, on any
 * thread.
 *
 * Blocks allocated during the call are remembered, so that the peak is in requested bytes and freeing an
 * older block does not lower it. The allocating is left to glibc. */
#include "daemon/worker/heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#define EXPORT __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

typedef struct {
    uintptr_t address;
    size_t size; /* 0 once freed; the entry stays, since the address is likely to come back */
} Entry;

static bool counting, locked;
static Entry *entries;
static size_t capacity, used;
static int64_t totals[HEAP_N_FIGURES], live;

static Entry *slot(Entry *table, size_t slots, uintptr_t address)
{
    size_t at = (address * UINT64_C(0x9e3779b97f4a7c15) >> 24) & (slots - 1);
    while (table[at].address && table[at].address != address)
        at = (at + 1) & (slots - 1);
    return &table[at];
}

static void grow(void)
{
    size_t slots = capacity ? 4 * capacity : 4096;
    Entry *table =
        mmap(NULL, slots * sizeof *table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        abort();
    for (size_t i = 0; i < capacity; i++)
        if (entries[i].address)
            *slot(table, slots, entries[i].address) = entries[i];
    if (entries)
        munmap(entries, capacity * sizeof *entries);
    entries = table;
    capacity = slots;
}

static void lock(void)
{
    while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
        continue;
}

static void unlock(void)
{
    __atomic_clear(&locked, __ATOMIC_RELEASE);
}

static void *note(void *block, size_t size, bool allocated)
{
    if (!block || !__atomic_load_n(&counting, __ATOMIC_RELAXED))
        return block;
    lock();
    if (2 * used >= capacity)
        grow();
    Entry *entry = slot(entries, capacity, (uintptr_t)block);
    used += !entry->address;
    live += (int64_t)size - (int64_t)entry->size;
    *entry = (Entry){ (uintptr_t)block, size };
    totals[HEAP_ALLOCS] += allocated;
    totals[HEAP_BYTES] += (int64_t)size;
    if (live > totals[HEAP_PEAK])
        totals[HEAP_PEAK] = live;
    unlock();
    return block;
}

EXPORT void matrix_heap_begin(void)
{
    lock();
    if (entries)
        munmap(entries, capacity * sizeof *entries);
    entries = NULL;
    capacity = used = 0;
    live = totals[HEAP_ALLOCS] = totals[HEAP_BYTES] = totals[HEAP_PEAK] = 0;
    unlock();
    __atomic_store_n(&counting, true, __ATOMIC_RELAXED);
}

EXPORT void matrix_heap_end(void)
{
    __atomic_store_n(&counting, false, __ATOMIC_RELAXED);
}

EXPORT int64_t matrix_heap_read(int figure)
{
    return totals[figure];
}

EXPORT void *malloc(size_t size)
{
    return note(__libc_malloc(size), size, true);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return note(__libc_calloc(count, size), count * size, true);
}

EXPORT void *realloc(void *block, size_t size)
{
    note(block, 0, false);
    return note(__libc_realloc(block, size), size, true);
}

EXPORT void free(void *block)
{
    __libc_free(note(block, 0, false));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return note(__libc_memalign(alignment, size), size, true);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = memalign(alignment, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}
