/* Asks NVIDIA's libraries directly, with none of matrixd's code, and prints their answers as lines of JSON.
 * It needs no headers of the toolkit's, so it can say why there is no GPU before anything else is built. */
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "answers.h"

static const char usage[] =
    "usage: probe driver              CUDA's first device, or why there is none\n"
    "       probe library NAME...     the path of the first of these that loads\n"
    "       probe clocks LIBCUPTI     CUPTI's clock, before and after it is offered ours\n"
    "       probe card UUID           all of NVML's answers\n"
    "       probe workers UUID        its lists of processes, as two come and go\n"
    "       probe watch UUID          its readings, until standard input ends\n";

enum { DRIVER_ABI_VERSION = 12000, LEGACY_STREAM = 1, WORKERS = 2, WATCH_MS = 250 };

static void *driver;

static void give_up(const char *what, const char *cause)
{
    fprintf(stderr, "%s: %s\n", what, cause);
    exit(1);
}

static void *driver_function(const char *name)
{
    int (*resolve)(const char *, void **, int, uint64_t, int *) = dlsym(driver, "cuGetProcAddress_v2");
    void *function = NULL;
    if (!resolve || resolve(name, &function, DRIVER_ABI_VERSION, LEGACY_STREAM, NULL) != 0 || !function)
        give_up("the NVIDIA driver is not one for CUDA 12.0 or later, since it lacks",
                resolve ? name : "cuGetProcAddress_v2");
    return function;
}

static void require(int result, const char *what)
{
    int (*name_error)(int, const char **) = driver_function("cuGetErrorName");
    const char *name = NULL;
    char cause[128];
    if (result == 0)
        return;
    name_error(result, &name);
    snprintf(cause, sizeof cause, "%s (%d)", name ? name : "a CUDA error", result);
    give_up(what, cause);
}

/* Returns the first device. */
static int start_driver(void)
{
    int device;
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW)))
        give_up("the NVIDIA driver does not load", dlerror());
    /* By its plain name, since the toolkit's stub of the driver resolves nothing, and says so only here. */
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    if (start && start(0) == 34)
        give_up("the libcuda.so.1 that was found is the toolkit's stub", "take it off LD_LIBRARY_PATH");
    start = driver_function("cuInit");
    require(start(0), "the NVIDIA driver does not start");
    int (*get_device)(int *, int) = driver_function("cuDeviceGet");
    require(get_device(&device, 0), "the NVIDIA driver has no device");
    return device;
}

static void open_context(void)
{
    void *context;
    int device = start_driver();
    int (*retain)(void **, int) = driver_function("cuDevicePrimaryCtxRetain");
    require(retain(&context, device), "the GPU gives no context");
}

static int describe_driver(void)
{
    unsigned char bytes[16];
    char uuid[40] = "";
    int device = start_driver();
    int (*get_uuid)(void *, int) = driver_function("cuDeviceGetUuid");
    require(get_uuid(bytes, device), "the GPU has no UUID");
    for (int i = 0; i < 16; i++)
        snprintf(uuid + strlen(uuid), 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
    open_context();
    const char *prefix = answers_open(uuid);
    printf("{\"uuid\":\"%s%s\",\"known_to_nvml\":%s,\"scripted\":%s}\n", prefix ? prefix : "GPU-", uuid,
           prefix ? "true" : "false", dlsym(driver, "fake_launch") ? "true" : "false");
    return 0;
}

static int find_library(char **names)
{
    for (; *names; names++) {
        struct link_map *map;
        void *library = dlopen(*names, RTLD_LAZY);
        if (library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
            puts(map->l_name);
            return 0;
        }
        fprintf(stderr, "%s\n", dlerror());
    }
    return 1;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t monotonic_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void print_clocks(int (*get_timestamp)(uint64_t *), const char *moment, int status)
{
    uint64_t cupti = 0;
    int read_status = get_timestamp(&cupti);
    printf("{\"moment\":\"%s\",\"status\":%d,\"read_status\":%d,\"after_monotonic_ns\":%lld,"
           "\"after_calendar_ns\":%lld}\n",
           moment, status, read_status, (long long)(cupti - monotonic_now()),
           (long long)(cupti - read_clock(CLOCK_REALTIME)));
    fflush(stdout);
}

static void ignore_callback(void *data, int domain, uint32_t callback, const void *details)
{
}

static int compare_clocks(const char *path)
{
    void *subscriber;
    start_driver();
    void *cupti = dlopen(path, RTLD_NOW);
    if (!cupti) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*subscribe)(void **, void *, void *) = dlsym(cupti, "cuptiSubscribe");
    int (*offer_clock)(uint64_t(*)(void)) = dlsym(cupti, "cuptiActivityRegisterTimestampCallback");
    int (*get_timestamp)(uint64_t *) = dlsym(cupti, "cuptiGetTimestamp");
    if (!subscribe || !offer_clock || !get_timestamp) {
        fprintf(stderr, "%s is not the CUPTI of CUDA 12.0 or later\n", path);
        return 1;
    }
    print_clocks(get_timestamp, "subscribed", subscribe(&subscriber, ignore_callback, NULL));
    print_clocks(get_timestamp, "offered", offer_clock(monotonic_now));
    open_context();
    print_clocks(get_timestamp, "in a context", 0);
    return 0;
}

/* The worker holds a context until `hold` is closed. It is executed anew, since CUDA does not survive a fork.
 */
static pid_t start_worker(const int hold[2])
{
    int ready[2];
    char token;
    pid_t pid = pipe(ready) == 0 ? fork() : -1;
    if (pid == 0) {
        dup2(hold[0], STDIN_FILENO);
        dup2(ready[1], STDOUT_FILENO);
        close(hold[1]);
        execl("/proc/self/exe", "probe", "hold", NULL);
        _exit(1);
    }
    if (pid < 0 || close(ready[1]) < 0 || read(ready[0], &token, 1) != 1)
        give_up("a worker", "it did not start");
    return pid;
}

static int hold_context(void)
{
    open_context();
    putchar('.');
    fflush(stdout);
    return getchar() != EOF;
}

static int list_workers(void)
{
    static const char *const moments[WORKERS] = { "one worker", "two workers" };
    int hold[2];
    if (pipe(hold) < 0)
        return 1;
    answers_print_processes("no worker");
    for (int i = 0; i < WORKERS; i++) {
        printf("{\"moment\":\"%s\",\"started\":%d}\n", moments[i], start_worker(hold));
        answers_print_processes(moments[i]);
    }
    close(hold[1]);
    while (wait(NULL) > 0)
        continue;
    answers_print_processes("just ended");
    usleep(500000);
    answers_print_processes("half a second later");
    return 0;
}

static int describe_card(void)
{
    answers_print_card();
    answers_print_readings("idle");
    return 0;
}

static int watch(void)
{
    do
        answers_print_readings("watched");
    while (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, WATCH_MS) == 0);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } of_nvml[] = { { "card", describe_card }, { "workers", list_workers }, { "watch", watch } };
    if (argc == 2 && strcmp(argv[1], "driver") == 0)
        return describe_driver();
    if (argc == 2 && strcmp(argv[1], "hold") == 0)
        return hold_context();
    if (argc > 2 && strcmp(argv[1], "library") == 0)
        return find_library(argv + 2);
    if (argc == 3 && strcmp(argv[1], "clocks") == 0)
        return compare_clocks(argv[2]);
    for (size_t i = 0; argc == 3 && i < sizeof of_nvml / sizeof *of_nvml; i++) {
        if (strcmp(argv[1], of_nvml[i].name) != 0)
            continue;
        if (!strchr(argv[2], '-') || !answers_open(strchr(argv[2], '-') + 1))
            fprintf(stderr, "NVML does not load, or does not know %s\n", argv[2]);
        return of_nvml[i].run();
    }
    fputs(usage, stderr);
    return 2;
}
