/* What the scripted GPU does for each kernel that nvcc compiled for tests/gpu and the demo. */
#pragma once

#include <stdint.h>
#include <vector_types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TWIN_MAX_ARGUMENTS = 6 };

typedef struct Twin Twin;

/* Every argument of these kernels is a pointer or a 64-bit integer. */
typedef struct {
    const Twin *twin;
    unsigned blocks, block_size;
    uint64_t arguments[TWIN_MAX_ARGUMENTS];
} Launch;

struct Twin {
    const char *name; /* how its mangled name starts */
    int argument_count;
    /* It takes a microsecond, and `unit_ns` for each unit of this argument. */
    int work_argument;
    double unit_ns;
    void (*run_thread)(const uint64_t *arguments); /* NULL if no test reads what it writes */
};

/* NULL if there is none. */
const Twin *twin_find(const char *mangled_name);
/* Runs a launch's threads one after another. */
void twin_run(const Launch *launch);

#ifdef __cplusplus
}
#endif
