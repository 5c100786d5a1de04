/* A program that knows nothing of matrixd. It launches five kernels: two inside an NVTX range named "solve",
 * one in a range of that name in a domain of its own, and two outside. Its argument says how it ends. */
#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

int main(int argc, char **argv)
{
    void *block;
    nvtxRangePushA("load");
    spin(NULL, 20000);
    cudaMalloc(&block, 1 << 20);
    nvtxRangePop();

    nvtxRangePushA("solve");
    spin(NULL, 20000);
    nvtxRangePushA("step");
    spin(NULL, 20000);
    nvtxRangePop();
    cudaStreamSynchronize(NULL);
    nvtxRangePop();

    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t range = { .version = NVTX_VERSION,
                                    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                    .message.registered = nvtxDomainRegisterStringA(domain, "solve") };
    nvtxRangeId_t id = nvtxDomainRangeStartEx(domain, &range);
    spin(NULL, 20000);
    nvtxDomainRangeEnd(domain, id);

    spin(NULL, 20000);
    cudaFree(block);
    cudaMallocAsync(&block, 1 << 16, NULL);
    cudaFreeAsync(block, NULL);
    int status = cudaDeviceSynchronize() != cudaSuccess;
    if (argc > 1 && strcmp(argv[1], "abruptly") == 0)
        _exit(status);
    return status;
}
