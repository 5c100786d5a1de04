/* A plausible optimisation: check and write in one pass, and report the error at once. It reads the input
 * once instead of twice, which pays when that is large. It waits for the status in every call, which costs
 * when the input is small. And it breaks the promise that nothing is written after a bad index. */
#include "device.cuh"

class Composer
{
    cudaStream_t stream;
    Position *status;
    Position bad = none;

  public:
    explicit Composer(void *handle) : stream(cudaStream_t(handle))
    {
        check(cudaMalloc(&status, sizeof *status));
    }

    ~Composer()
    {
        cudaFree(status);
    }

    template <typename Outer, typename Inner>
    void compose(int64_t *out, const Outer *outer, int64_t rows, const Inner *inner, int64_t inner_rows)
    {
        check(cudaMemsetAsync(status, 0xff, sizeof *status, stream));
        check_and_write<<<blocks_for(rows), block_size, 0, stream>>>(out, outer, rows, inner, inner_rows,
                                                                     status);
        check(cudaGetLastError());
        check(cudaMemcpyAsync(&bad, status, sizeof bad, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
    }

    int64_t first_bad() const
    {
        return bad == none ? -1 : int64_t(bad);
    }
};

#include "bench.h"
