/* The part of the CUDA driver's interface that matrixd uses, declared here so that building needs no toolkit.
 * tests/unit/test_cupti.c checks these declarations against NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Functions are resolved as of this version: later ones change some signatures under the same names. */
enum {
    DRIVER_ABI_VERSION = 12000,
    DRIVER_LEGACY_STREAM = 1,
    DRIVER_STREAM_BLOCKING = 0,
    DRIVER_DEFAULT_STREAM = 1, /* its handle */
    DRIVER_L2_SIZE = 38
};

typedef unsigned long long DevicePointer;

#define DRIVER_DECLARE(name, ...) int (*name)(__VA_ARGS__);
#define DRIVER_FUNCTIONS(F)                                                                                  \
    F(cuInit, unsigned flags)                                                                                \
    F(cuGetErrorName, int result, const char **name)                                                         \
    F(cuDeviceGet, int *device, int ordinal)                                                                 \
    F(cuDeviceGetUuid, unsigned char uuid[16], int device)                                                   \
    F(cuDeviceGetAttribute, int *value, int attribute, int device)                                           \
    F(cuDevicePrimaryCtxRetain, void **context, int device)                                                  \
    F(cuCtxSetCurrent, void *context)                                                                        \
    F(cuCtxSynchronize, void)                                                                                \
    F(cuStreamCreate, void **stream, unsigned flags)                                                         \
    F(cuEventCreate, void **event, unsigned flags)                                                           \
    F(cuEventRecord, void *event, void *stream)                                                              \
    F(cuEventElapsedTime, float *milliseconds, void *start, void *end)                                       \
    F(cuMemAlloc, DevicePointer *address, size_t size)                                                       \
    F(cuMemFree, DevicePointer address)                                                                      \
    F(cuMemcpy, DevicePointer to, DevicePointer from, size_t size)                                           \
    F(cuMemsetD8Async, DevicePointer address, unsigned char value, size_t size, void *stream)

/* For the self-check's workload alone. */
#define DRIVER_CHECK_FUNCTIONS(F)                                                                            \
    F(cuModuleLoadData, void **module, const void *image)                                                    \
    F(cuModuleGetFunction, void **function, void *module, const char *name)                                  \
    F(cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,   \
      unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,            \
      void **extra)                                                                                          \
    F(cuMemHostAlloc, void **address, size_t size, unsigned flags)                                           \
    F(cuMemcpyAsync, DevicePointer to, DevicePointer from, size_t size, void *stream)                        \
    F(cuStreamSynchronize, void *stream)                                                                     \
    F(cuStreamQuery, void *stream)
