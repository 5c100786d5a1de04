/* The reference: one loop, which stops at the first bad index. */
#include <cstdint>
#include <cstring>

static void upload(void *to, const void *from, size_t size)
{
    std::memcpy(to, from, size);
}

class Composer
{
    int64_t bad = -1;

  public:
    explicit Composer(void *)
    {
    }

    template <typename Outer, typename Inner>
    void compose(int64_t *out, const Outer *outer, int64_t rows, const Inner *inner, int64_t inner_rows)
    {
        bad = -1;
        for (int64_t i = 0; i < rows && bad < 0; i++) {
            int64_t at = outer[i];
            if (at >= inner_rows)
                bad = i;
            else
                out[i] = at < 0 ? -1 : int64_t(inner[at]);
        }
    }

    int64_t first_bad() const
    {
        return bad;
    }
};

#include "bench.h"
