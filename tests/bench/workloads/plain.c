/* The native workloads as a plain program, for the plain rule and for hyperfine.
 * Prints a line for each case: the nanoseconds of each sample. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernels.h"

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("usage: plain SAMPLES CALLS PLANTED CASE...\n", stderr);
        return 2;
    }
    long samples = atol(argv[1]), calls = atol(argv[2]);
    for (int i = 4; i < argc; i++) {
        Work *work = work_new(argv[i], *argv[3] == '1');
        for (long sample = 0; sample < samples; sample++) {
            long long started = now_ns();
            for (long call = 0; call < calls; call++)
                work_call(work);
            printf("%lld ", now_ns() - started);
        }
        putchar('\n');
        work_free(work);
    }
    return 0;
}
