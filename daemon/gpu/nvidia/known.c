/* libmatrix-check.so: the self-check's workload, which needs the driver and no toolkit. A case that the
 * driver refuses is skipped, with the cause. */
#include "daemon/gpu/nvidia/known.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

#include "daemon/gpu/nvidia/driver_abi.h"
#include "schema/matrix/workload.h"

static struct {
    DRIVER_FUNCTIONS(DRIVER_DECLARE)
    DRIVER_CHECK_FUNCTIONS(DRIVER_DECLARE)
} cuda;

/* An old version and target, since a driver refuses PTX that is newer than itself. */
static const char spin_ptx[] = ".version 7.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry matrix_spin(.param .u64 length_ns)\n"
                               "{\n"
                               "    .reg .u64 %now, %end;\n"
                               "    .reg .pred %early;\n"
                               "    ld.param.u64 %end, [length_ns];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %end, %end, %now;\n"
                               "AGAIN:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %early, %now, %end;\n"
                               "    @%early bra AGAIN;\n"
                               "    ret;\n"
                               "}\n";
static void *spin_kernel;

static bool worked(mx_case *mx, int result, const char *action)
{
    if (result == 0)
        return true;
    const char *name = NULL;
    char message[128];
    cuda.cuGetErrorName(result, &name);
    snprintf(message, sizeof message, "%s (%d) while %s", name ? name : "a CUDA error", result, action);
    mx_skip(mx, message);
    return false;
}

/* The worker has loaded the driver, and made its context current. */
static bool load(mx_case *mx)
{
    if (spin_kernel)
        return true;
    int (*resolve)(const char *, void **, int, uint64_t, int *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
#define RESOLVE(name, ...)                                                                                   \
    if (resolve(#name, (void **)&cuda.name, DRIVER_ABI_VERSION, DRIVER_LEGACY_STREAM, NULL) || !cuda.name) { \
        mx_skip(mx, "the CUDA driver lacks " #name);                                                         \
        return false;                                                                                        \
    }
    DRIVER_FUNCTIONS(RESOLVE)
    DRIVER_CHECK_FUNCTIONS(RESOLVE)
    void *module;
    return worked(mx, cuda.cuModuleLoadData(&module, spin_ptx), "compiling a kernel") &&
           worked(mx, cuda.cuModuleGetFunction(&spin_kernel, module, "matrix_spin"), "finding the kernel");
}

static bool spin(mx_case *mx, uint64_t length_ns)
{
    void *parameters[] = { &length_ns };
    return worked(mx, cuda.cuLaunchKernel(spin_kernel, 1, 1, 1, 1, 1, 1, 0, mx_stream(mx), parameters, NULL),
                  "launching a kernel");
}

MX_BENCH(length)
{
    if (!load(mx))
        return;
    while (mx_next(mx))
        spin(mx, KNOWN_KERNEL_NS);
}

/* Only the last copy blocks. */
static bool copy(mx_case *mx, void *pinned, void *first, void *second)
{
    char pageable[KNOWN_D2H_BYTES];
    void *stream = mx_stream(mx);
    return worked(mx,
                  cuda.cuMemcpyAsync((DevicePointer)first, (DevicePointer)pinned, KNOWN_H2D_BYTES, stream),
                  "copying") &&
           worked(mx,
                  cuda.cuMemcpyAsync((DevicePointer)second, (DevicePointer)first, KNOWN_D2D_BYTES, stream),
                  "copying") &&
           worked(mx, cuda.cuMemcpy((DevicePointer)pageable, (DevicePointer)second, sizeof pageable),
                  "copying");
}

/* Two blocks are allocated, one after the other, and two are freed. */
static bool allocate(mx_case *mx, DevicePointer *retained)
{
    DevicePointer temporary;
    return worked(mx, cuda.cuMemFree(*retained), "freeing") &&
           worked(mx, cuda.cuMemAlloc(&temporary, KNOWN_TEMPORARY_BYTES), "allocating") &&
           worked(mx, cuda.cuMemFree(temporary), "freeing") &&
           worked(mx, cuda.cuMemAlloc(retained, KNOWN_RETAINED_BYTES), "allocating");
}

static bool launch_and_wait(mx_case *mx)
{
    enum { SHORT_NS = 10000 };
    for (int i = 0; i < KNOWN_LAUNCHES; i++)
        if (!spin(mx, SHORT_NS))
            return false;
    return worked(mx, cuda.cuStreamSynchronize(mx_stream(mx)), "waiting") &&
           worked(mx, cuda.cuStreamQuery(mx_stream(mx)), "asking about the stream");
}

MX_BENCH(counts)
{
    void *first = mx_device_buffer(mx, "first", MX_UINT8, KNOWN_H2D_BYTES, MX_OUT);
    void *second = mx_device_buffer(mx, "second", MX_UINT8, KNOWN_D2D_BYTES, MX_OUT);
    void *pinned;
    DevicePointer retained;
    if (!load(mx) || !worked(mx, cuda.cuMemHostAlloc(&pinned, KNOWN_H2D_BYTES, 0), "pinning memory") ||
        !worked(mx, cuda.cuMemAlloc(&retained, KNOWN_RETAINED_BYTES), "allocating"))
        return;
    while (mx_next(mx))
        if (!launch_and_wait(mx) || !copy(mx, pinned, first, second) || !allocate(mx, &retained))
            return;
}
