/* matrixd's interface for native workloads, in C, C++ or CUDA.
 *
 *     MX_BENCH(gather)
 *     {
 *         int64_t rows = mx_axis_int(mx, "rows");
 *         int64_t *in = mx_buffer(mx, "in", MX_INT64, rows, MX_IN);
 *         int64_t *out = mx_buffer(mx, "out", MX_INT64, rows, MX_OUT);
 *         fill(in, rows);
 *         while (mx_next(mx))
 *             gather(out, in, rows);
 *     }
 *
 * Build a shared library; there is nothing to link against. Only the loop is timed.
 *
 * Enumerations and structs here only ever grow at the end, so a library that was built with an older copy of
 * this header keeps working. SPDX-License-Identifier: BSD-3-Clause */
#ifndef MATRIX_WORKLOAD_H
#define MATRIX_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

#define MX_API_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mx_type {
    MX_BOOL,
    MX_INT8,
    MX_UINT8,
    MX_INT16,
    MX_UINT16,
    MX_INT32,
    MX_UINT32,
    MX_INT64,
    MX_UINT64,
    MX_FLOAT16,
    MX_BFLOAT16,
    MX_FLOAT32,
    MX_FLOAT64,
    MX_COMPLEX64,
    MX_COMPLEX128
} mx_type;
#define MX_FLOAT MX_FLOAT32
#define MX_DOUBLE MX_FLOAT64

typedef enum mx_direction {
    MX_IN = 1,   /* starts as zeros, for you to fill */
    MX_OUT = 2,  /* starts with every byte MX_POISON, so that an unwritten element shows */
    MX_INOUT = 3 /* starts as zeros; what it holds when the loop starts is restored before every call */
} mx_direction;
#define MX_POISON 0x7b

typedef struct mx_case mx_case;

struct mx_api {
    int (*next)(mx_case *mx);
    const char *(*axis_str)(mx_case *mx, const char *name);
    int64_t (*axis_int)(mx_case *mx, const char *name);
    uint64_t (*seed)(mx_case *mx);
    void *(*buffer)(mx_case *mx, const char *name, int type, int64_t count, int direction, int on_device);
    void *(*stream)(mx_case *mx);
    void (*error)(mx_case *mx, const char *message, int64_t id, int64_t attempt);
    void (*skip)(mx_case *mx, const char *reason);
};

struct mx_case {
    uint64_t remaining; /* calls left in this batch */
    const struct mx_api *api;
};

struct mx_benchmark {
    int api_version;
    const char *name;
    void (*function)(mx_case *mx);
    struct mx_benchmark *next;
    int cuda_runtime; /* CUDART_VERSION, or 0 */
};

#ifdef CUDART_VERSION
#define MX_CUDA_RUNTIME CUDART_VERSION
#else
#define MX_CUDA_RUNTIME 0
#endif

/* The worker looks this list up by name. Weak, so that every file of a library shares one. */
extern struct mx_benchmark *mx_benchmarks;
__attribute__((weak, visibility("default"))) struct mx_benchmark *mx_benchmarks = NULL;

#ifdef __cplusplus
}

/* Converts to any pointer type, as void * does in C. */
struct mx_pointer {
    void *address;
    template <typename T> operator T *() const
    {
        return static_cast<T *>(address);
    }
};
#else
typedef void *mx_pointer;
#endif

static inline mx_pointer mx_pointer_to(void *address)
{
    mx_pointer pointer = { address };
    return pointer;
}

static inline void mx_register(struct mx_benchmark *benchmark)
{
    struct mx_benchmark **end = &mx_benchmarks;
    while (*end)
        end = &(*end)->next;
    *end = benchmark;
}

/* Defines a benchmark. Its body sees the case as `mx`. */
#define MX_BENCH(name)                                                                                       \
    static void mx_bench_##name(mx_case *mx);                                                                \
    __attribute__((constructor)) static void mx_register_##name(void)                                        \
    {                                                                                                        \
        static struct mx_benchmark benchmark = { MX_API_VERSION, #name, mx_bench_##name, NULL,               \
                                                 MX_CUDA_RUNTIME };                                          \
        mx_register(&benchmark);                                                                             \
    }                                                                                                        \
    static void mx_bench_##name(mx_case *mx)

/* Whether to make another call. A compiler barrier, so work on buffers is neither hoisted nor dropped. */
static inline int mx_next(mx_case *mx)
{
    __asm__ __volatile__("" : : : "memory");
    if (__builtin_expect(mx->remaining != 0, 1)) {
        mx->remaining--;
        return 1;
    }
    return mx->api->next(mx);
}

/* The case's value of an axis. A missing axis, or one that is not an integer, ends the case with an error. */
static inline int64_t mx_axis_int(mx_case *mx, const char *name)
{
    return mx->api->axis_int(mx, name);
}

static inline const char *mx_axis_str(mx_case *mx, const char *name)
{
    return mx->api->axis_str(mx, name);
}

/* The job's seed: the same for all variants, and in every round. */
static inline uint64_t mx_seed(mx_case *mx)
{
    return mx->api->seed(mx);
}

/* `count` elements of host memory, compared whole between variants. It is freed after the benchmark returns.
 */
static inline mx_pointer mx_buffer(mx_case *mx, const char *name, mx_type type, int64_t count,
                                   mx_direction direction)
{
    return mx_pointer_to(mx->api->buffer(mx, name, type, count, direction, 0));
}

/* The same in the device's memory, which on a CPU is host memory. */
static inline mx_pointer mx_device_buffer(mx_case *mx, const char *name, mx_type type, int64_t count,
                                          mx_direction direction)
{
    return mx_pointer_to(mx->api->buffer(mx, name, type, count, direction, 1));
}

/* The stream to launch on, or NULL on a CPU. */
static inline mx_pointer mx_stream(mx_case *mx)
{
    return mx_pointer_to(mx->api->stream(mx));
}

/* Reports the error that the call gave. It is an outcome like any other: compared between variants, and
 * timed. A NULL message means no error. */
static inline void mx_error(mx_case *mx, const char *message, int64_t id, int64_t attempt)
{
    mx->api->error(mx, message, id, attempt);
}

/* Skips the case. Return after calling it. */
static inline void mx_skip(mx_case *mx, const char *reason)
{
    mx->api->skip(mx, reason);
}

#endif
