/* The demo's kernels are compiled here for the CPU, from their own source, so that its bug is the real one.
 */
#include "twins.h"

#include <cstring>

extern "C" {
void *fake_memory(const void *address);
void fake_fault(void);
}

static struct {
    unsigned x;
} blockIdx, blockDim, threadIdx;

static void atomicMin(unsigned long long *target, unsigned long long value)
{
    *target = value < *target ? value : *target;
}

#include "../../../jobs/demo/gpu/kernels.cuh"

static int64_t *indexes(uint64_t address)
{
    return static_cast<int64_t *>(fake_memory(reinterpret_cast<void *>(address)));
}

static Position *position(uint64_t address)
{
    return static_cast<Position *>(fake_memory(reinterpret_cast<void *>(address)));
}

static void run_find_bad(const uint64_t *given)
{
    find_bad(indexes(given[0]), given[1], given[2], position(given[3]));
}

static void run_write_prefix(const uint64_t *given)
{
    write_prefix(indexes(given[0]), indexes(given[1]), given[2], indexes(given[3]), position(given[4]));
}

static void run_check_and_write(const uint64_t *given)
{
    check_and_write(indexes(given[0]), indexes(given[1]), given[2], indexes(given[3]), given[4],
                    position(given[5]));
}

static void run_store(const uint64_t *)
{
    fake_fault();
}

static const Twin twins[] = {
    { "_Z11spin_kernel", 1, 0, 1, nullptr },
    { "_Z12store_kernel", 1, 0, 0, run_store },
    { "_Z12chain_kernel", 2, 1, 8, nullptr },
    { "_Z11copy_kernel", 3, 2, 0.01, nullptr },
    { "_Z14product_kernel", 4, 3, 30, nullptr },
    { "_Z12noise_kernel", 2, 1, 0.002, nullptr },
    { "_Z8find_badIlE", 4, 1, 0.003, run_find_bad },
    { "_Z12write_prefixIllE", 5, 2, 0.006, run_write_prefix },
    { "_Z15check_and_writeIllE", 6, 2, 0.006, run_check_and_write },
};

const Twin *twin_find(const char *mangled_name)
{
    for (const Twin &twin : twins)
        if (std::strncmp(mangled_name, twin.name, std::strlen(twin.name)) == 0)
            return &twin;
    return nullptr;
}

void twin_run(const Launch *launch)
{
    blockDim.x = launch->block_size;
    for (blockIdx.x = 0; blockIdx.x < launch->blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < launch->block_size; threadIdx.x++)
            launch->twin->run_thread(launch->arguments);
}
