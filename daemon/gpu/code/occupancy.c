/* The rules are those of the toolkit's cuda_occupancy.h, and the limits those of CCCL's cuda::arch_traits. */
#include "daemon/gpu/code/occupancy.h"

#include <math.h>

enum { WARP_THREADS = 32, PARTITIONS = 4, PARTITION_REGISTERS = 16384, REGISTER_UNIT = 256 };

typedef struct {
    int sm;
    int64_t warps, blocks, shared_kib;
} Multiprocessor;

static const Multiprocessor known[] = {
    { 70, 64, 32, 96 },   { 75, 32, 16, 64 },   { 80, 64, 32, 164 },  { 86, 48, 16, 100 },
    { 87, 48, 16, 164 },  { 88, 48, 16, 100 },  { 89, 48, 24, 100 },  { 90, 64, 32, 228 },
    { 100, 64, 32, 228 }, { 101, 48, 24, 228 }, { 103, 64, 32, 228 }, { 107, 32, 16, 228 },
    { 110, 48, 24, 228 }, { 120, 48, 24, 100 }, { 121, 48, 24, 100 },
};

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

double occupancy_of(int sm, int64_t registers, int64_t shared_bytes, int64_t block_threads)
{
    const Multiprocessor *limits = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (known[i].sm == sm)
            limits = &known[i];
    if (!limits || registers < 0 || shared_bytes < 0 || block_threads < 1)
        return NAN;
    int64_t warps = round_up(block_threads, WARP_THREADS) / WARP_THREADS;
    int64_t warp_registers = round_up(MAX(registers, 1) * WARP_THREADS, REGISTER_UNIT);
    int64_t block_bytes = sm >= 80 ? round_up(shared_bytes + 1024, 128) : round_up(shared_bytes, 256);
    int64_t blocks = MIN(limits->blocks, limits->warps / warps);
    blocks = MIN(blocks, PARTITION_REGISTERS / warp_registers * PARTITIONS / warps);
    if (block_bytes)
        blocks = MIN(blocks, limits->shared_kib * 1024 / block_bytes);
    return (double)(blocks * warps) / (double)limits->warps;
}
