/* The candidate's case `plant` costs more than the baseline's, if `plant` is not "none". */
#include <matrix/workload.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static volatile uint64_t sink;
static char *volatile block;

static void spin(int64_t turns)
{
    uint64_t value = sink;
    for (int64_t i = 0; i < turns; i++) {
        value = value * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(value));
    }
    sink = value;
}

static int64_t planted(mx_case *mx, int64_t amount)
{
    int is_planted = strcmp(variable("MATRIX_VARIANT"), "candidate") == 0 &&
                     strcmp(mx_axis_str(mx, "plant"), "tenth") == 0;
    return is_planted ? amount + amount / 10 : amount;
}

static int64_t turns_in_us(int64_t us)
{
    return us * strtoll(variable("TURNS_PER_MS"), NULL, 10) / 1000;
}

/* All cases share what the first call sets up, as a library's do. */
static void call_lazily(mx_case *mx, int waits)
{
    static int is_ready;
    int64_t turns = planted(mx, turns_in_us(50000));
    while (mx_next(mx)) {
        if (!is_ready && waits)
            usleep(1);
        spin(is_ready ? 1000 : turns);
        is_ready = 1;
    }
}

MX_BENCH(first_call)
{
    call_lazily(mx, 0);
}

/* After one wait, its CPU time is no longer all of its time. */
MX_BENCH(first_call_waits)
{
    call_lazily(mx, 1);
}

MX_BENCH(cpu)
{
    int64_t turns = planted(mx, turns_in_us(20));
    while (mx_next(mx))
        spin(turns);
}

static void *help(void *turns)
{
    spin(*(int64_t *)turns);
    return NULL;
}

MX_BENCH(cpu_thread)
{
    int64_t turns = planted(mx, turns_in_us(500));
    for (pthread_t thread; mx_next(mx); pthread_join(thread, NULL))
        pthread_create(&thread, NULL, help, &turns);
}

MX_BENCH(peak)
{
    size_t size = (size_t)planted(mx, 40 << 20);
    block = memset(malloc(size), 1, size);
    while (mx_next(mx))
        spin(1000);
    free(block);
}
