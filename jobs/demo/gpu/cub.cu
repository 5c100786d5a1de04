/* A reduction finds the first bad index, and the call reads it back so that it can report the error at once.
 * That costs scratch memory, a copy and a wait, all of which the report names. */
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "device.cuh"

template <typename Outer> struct PositionIfBad {
    const Outer *outer;
    int64_t inner_rows;

    __host__ __device__ Position operator()(int64_t i) const
    {
        return int64_t(outer[i]) >= inner_rows ? Position(i) : none;
    }
};

class Composer
{
    cudaStream_t stream;
    Position bad = none;

  public:
    explicit Composer(void *handle) : stream(cudaStream_t(handle))
    {
        /* By default the pool gives its memory back at every wait, and each call would map it again. */
        cudaMemPool_t pool;
        uint64_t kept_bytes = UINT64_MAX;
        check(cudaDeviceGetDefaultMemPool(&pool, 0));
        check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    }

    template <typename Outer, typename Inner>
    void compose(int64_t *out, const Outer *outer, int64_t rows, const Inner *inner, int64_t inner_rows)
    {
        auto positions = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0),
                                                         PositionIfBad<Outer>{ outer, inner_rows });
        Position *status = nullptr;
        size_t scratch_bytes = 0;
        check(cub::DeviceReduce::Min(nullptr, scratch_bytes, positions, status, rows, stream));
        check(cudaMallocAsync(&status, sizeof *status + scratch_bytes, stream));
        check(cub::DeviceReduce::Min(status + 1, scratch_bytes, positions, status, rows, stream));
        write_prefix<<<blocks_for(rows), block_size, 0, stream>>>(out, outer, rows, inner, status);
        check(cudaGetLastError());
        check(cudaMemcpyAsync(&bad, status, sizeof bad, cudaMemcpyDeviceToHost, stream));
        check(cudaFreeAsync(status, stream));
        check(cudaStreamSynchronize(stream));
    }

    int64_t first_bad() const
    {
        return bad == none ? -1 : int64_t(bad);
    }
};

#include "bench.h"
