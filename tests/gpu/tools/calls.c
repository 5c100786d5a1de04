/* Usage: calls graph|cublas|mapped|switch|busy
 * Small CUDA programs that know nothing of matrixd. The first three are there to be traced. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../native/kernels.h"
#include "../native/work.h"

enum { TURNS = 101, CALLS_IN_A_TURN = 6, COPIED = 1 << 18 };

/* Launches the graph twice. */
static int graph(void)
{
    cudaGraphExec_t executable = work_graph();
    REQUIRE(cudaGraphLaunch(executable, NULL));
    REQUIRE(cudaGraphLaunch(executable, NULL));
    REQUIRE(cudaDeviceSynchronize());
    return 0;
}

static int cublas(void)
{
    work_cublas(NULL, 1024);
    work_cublas(NULL, 1024);
    REQUIRE(cudaDeviceSynchronize());
    return 0;
}

/* Allocates as PyTorch's expandable segments do. */
static int mapped(void)
{
    REQUIRE(cudaDeviceSynchronize());
    __typeof__(cuMemCreate) *create = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemCreate");
    CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location.type = CU_MEM_LOCATION_TYPE_DEVICE };
    CUmemGenericAllocationHandle handle;
    CUresult result = create ? create(&handle, 2 << 20, &properties, 0) : CUDA_ERROR_NOT_FOUND;
    printf("cuMemCreate gave %d\n", result);
    return 0;
}

/* A copy of 4 MiB, which a switch may slow by emptying the caches as well as by its own cost. */
static long long time_call(void)
{
    static float4 *to, *from;
    struct timespec start, end;
    if (!to) {
        to = work_allocate(COPIED * sizeof *to);
        from = work_allocate(COPIED * sizeof *from);
    }
    clock_gettime(CLOCK_MONOTONIC, &start);
    launch_copy(NULL, to, from, COPIED);
    REQUIRE(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec;
}

static void play_second(int turn, int done)
{
    for (char token; read(turn, &token, 1) == 1;) {
        for (int call = 0; call < CALLS_IN_A_TURN; call++)
            time_call();
        if (write(done, &token, 1) != 1)
            exit(1);
    }
    exit(0);
}

/* Two processes take turns on the GPU. Prints a line for each turn of the first, with its calls' times. */
static int take_turns(void)
{
    int there[2], back[2], status;
    pid_t second = pipe(there) == 0 && pipe(back) == 0 ? fork() : -1;
    if (second < 0) {
        perror("starting the second process");
        return 1;
    }
    close(second ? back[1] : there[1]);
    if (!second)
        play_second(there[0], back[1]);
    time_call();
    for (int turn = 0; turn < TURNS; turn++) {
        long long times_ns[CALLS_IN_A_TURN];
        char token = 0;
        if (write(there[1], &token, 1) != 1 || read(back[0], &token, 1) != 1)
            break;
        for (int call = 0; call < CALLS_IN_A_TURN; call++)
            times_ns[call] = time_call();
        for (int call = 0; call < CALLS_IN_A_TURN; call++)
            printf("%s%lld", call ? "," : "[", times_ns[call]);
        puts("]");
    }
    close(there[1]);
    return waitpid(second, &status, 0) < 0 || status != 0;
}

/* Works for some seconds, as a job's neighbour might. */
static int busy(void)
{
    enum { SECONDS = 6 };
    time_call();
    for (time_t end = time(NULL) + SECONDS; time(NULL) < end;)
        time_call();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } programs[] = {
        { "graph", graph },       { "cublas", cublas }, { "mapped", mapped },
        { "switch", take_turns }, { "busy", busy },
    };
    for (size_t i = 0; argc == 2 && i < sizeof programs / sizeof *programs; i++)
        if (strcmp(argv[1], programs[i].name) == 0)
            return programs[i].run();
    fputs("usage: calls graph|cublas|mapped|switch|busy\n", stderr);
    return 2;
}
