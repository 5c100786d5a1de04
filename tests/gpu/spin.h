/* The kernels of the tests' workloads. spin.cu has them for a real GPU, and the fake driver has its own. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Launches a kernel that runs for that long. */
void spin(cudaStream_t stream, int64_t duration_ns);
/* Launches a kernel that makes an illegal access. */
void write_nowhere(cudaStream_t stream);

#ifdef __cplusplus
}
#endif
