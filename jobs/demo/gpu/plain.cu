/* Plain kernels with a deferred error: the status stays on the device until somebody asks for it. */
#include "device.cuh"

class Composer
{
    cudaStream_t stream;
    Position *status;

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
        find_bad<<<blocks_for(rows), block_size, 0, stream>>>(outer, rows, inner_rows, status);
        write_prefix<<<blocks_for(rows), block_size, 0, stream>>>(out, outer, rows, inner, status);
        check(cudaGetLastError());
    }

    int64_t first_bad() const
    {
        Position bad;
        check(cudaMemcpyAsync(&bad, status, sizeof bad, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        return bad == none ? -1 : int64_t(bad);
    }
};

#include "bench.h"
