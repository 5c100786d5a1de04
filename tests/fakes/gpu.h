/* The scripted GPU behind the driver's and the runtime's functions in the fake libcuda.so.1.
 *
 * It has two queues: one for the default stream and the driver's blocking stream, which stay in order, and
 * one for all others. Work takes the time that it is told to, and a kernel's body runs only when the host
 * waits for it, so a missing fence shows as a wrong result. Device addresses fault if the host uses them. */
#pragma once

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

/* For tests' workloads. */

/* Launches a kernel as cudaLaunchKernel would. `body`, which may be NULL, is called with `data`. */
void fake_launch(const char *name, uint64_t duration_ns, void *stream, void (*body)(void *), void *data);
/* The shape of the kernels that are launched from now on, along x. At first it is one thread. */
void fake_shape(int blocks, int threads);
/* Where a kernel's body finds a device address. */
void *fake_memory(const void *address);
/* Gives the context a sticky error. */
void fake_fault(void);

/* For the fake libcupti. */

extern void (*fake_observer)(const CUpti_Activity *record);
uint64_t fake_clock(void);

/* For the two interfaces. Every call is bracketed by gpu_enter() and gpu_leave(), which returns its result.
 */

typedef CUpti_ActivityAPI Call;

enum { BLOCKING_STREAM = 13 };

Call gpu_enter(CUpti_ActivityKind layer, CUpti_CallbackId callback);
CUresult gpu_leave(Call *call, CUresult result);

CUresult gpu_start(void);
/* Which of the host's GPUs is CUDA's device 0, and whether it is an instance of it. */
int gpu_index(bool *instance);
CUresult gpu_open_context(void);
bool gpu_has_context(void);
/* When the work that is in order with the default stream will be done. */
uint64_t gpu_done_at(void);
CUresult gpu_wait(void);
CUresult gpu_launch(const Call *call, const char *name, uint64_t duration_ns, void *stream);
CUresult gpu_allocate(const Call *call, void **address, size_t size);
CUresult gpu_release(const Call *call, void *address);
CUresult gpu_pin(void **address, size_t size);
CUresult gpu_copy(const Call *call, void *to, const void *from, size_t size, void *stream);
CUresult gpu_fill(const Call *call, void *address, int value, size_t size, void *stream);
