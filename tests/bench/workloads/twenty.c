/* Twenty functions that take the same time. With PLANTED, the one that the case names takes 60% more, which
 * is 3% of the whole. With ALONE, it is a program that takes that function's number and a count of calls. */
#include <stdint.h>
#include <stdlib.h>

#ifndef PLANTED
#define PLANTED 0
#endif

enum { PARTS = 20, TURNS = 3700, MORE_TURNS = TURNS * 6 / 10 };

#define PART(number)                                                                                         \
    __attribute__((noinline)) static uint64_t part##number(uint64_t x, int turns)                            \
    {                                                                                                        \
        for (int i = 0; i < turns; i++) {                                                                    \
            x = x * 6364136223846793005U + (number) + 1;                                                     \
            __asm__ volatile("" : "+r"(x));                                                                  \
        }                                                                                                    \
        return x;                                                                                            \
    }
#define CALL(number) x = part##number(x, TURNS + (PLANTED && plant == (number) ? MORE_TURNS : 0));
// clang-format off
#define EACH_PART(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) \
                     X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19)
// clang-format on

EACH_PART(PART)

static int work(int64_t plant)
{
    uint64_t x = 1;
    EACH_PART(CALL)
    return x != 0;
}

#ifdef ALONE
int main(int argc, char **argv)
{
    for (long calls = strtol(argv[2], NULL, 10); calls > 0; calls--)
        work(strtol(argv[1], NULL, 10));
    return 0;
}
#else
#include <matrix/workload.h>

MX_BENCH(twenty)
{
    int64_t plant = mx_axis_int(mx, "plant");
    int32_t *out = mx_buffer(mx, "out", MX_INT32, 1, MX_OUT);
    while (mx_next(mx))
        *out = work(plant);
}
#endif
