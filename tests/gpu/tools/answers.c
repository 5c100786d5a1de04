/* Nothing here is interpreted, so a wrong belief about a structure cannot spoil the record of it. */
#include "answers.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { ROOM_BYTES = 4096, TEXT_BYTES = 96, MAX_PROCESSES = 64, ABSENT = -1 };

/* The arguments, after the device if there is one. */
typedef enum {
    VALUE, /* a pointer to the answer, which starts as `argument` for the structures with a version */
    SELECTED_VALUE, /* `argument`, and a pointer */
    TWO_VALUES,     /* two pointers, to the first and the second word */
    TEXT,           /* a buffer and its size */
    LIST,           /* a pointer to a count, in the first word, and the entries, from the third */
    SAMPLES,        /* the same two the other way round, and the time 0 */
    FIELD,          /* one nvmlFieldValue_t, whose id is `argument` */
    SYSTEM_VALUE,
    SYSTEM_TEXT,
    PROCESS_TEXT /* the id of the process that was last listed, a buffer and its size */
} Shape;

typedef struct {
    const char *function;
    Shape shape;
    unsigned argument;
} Question;

static const Question card[] = {
    { "nvmlSystemGetDriverVersion", SYSTEM_TEXT, 0 },
    { "nvmlSystemGetNVMLVersion", SYSTEM_TEXT, 0 },
    { "nvmlSystemGetCudaDriverVersion_v2", SYSTEM_VALUE, 0 },
    { "nvmlDeviceGetCount_v2", SYSTEM_VALUE, 0 },
    { "nvmlDeviceGetName", TEXT, 0 },
    { "nvmlDeviceGetUUID", TEXT, 0 },
    { "nvmlDeviceGetIndex", VALUE, 0 },
    { "nvmlDeviceGetCudaComputeCapability", TWO_VALUES, 0 },
    { "nvmlDeviceGetMemoryInfo", VALUE, 0 },
    { "nvmlDeviceGetComputeMode", VALUE, 0 },
    { "nvmlDeviceGetPersistenceMode", VALUE, 0 },
    { "nvmlDeviceGetEccMode", TWO_VALUES, 0 },
    { "nvmlDeviceGetMigMode", TWO_VALUES, 0 },
    { "nvmlDeviceGetMaxMigDeviceCount", VALUE, 0 },
    { "nvmlDeviceGetMaxClockInfo", SELECTED_VALUE, 1 },
    { "nvmlDeviceGetMaxClockInfo", SELECTED_VALUE, 2 },
    { "nvmlDeviceGetEnforcedPowerLimit", VALUE, 0 },
    { "nvmlDeviceGetTemperature", SELECTED_VALUE, 0 },
    { 0 },
};

static const Question readings[] = {
    { "nvmlDeviceGetClockInfo", SELECTED_VALUE, 1 },
    { "nvmlDeviceGetClockInfo", SELECTED_VALUE, 2 },
    { "nvmlDeviceGetPowerUsage", VALUE, 0 },
    { "nvmlDeviceGetTotalEnergyConsumption", VALUE, 0 },
    { "nvmlDeviceGetTemperatureV", VALUE, 0x0100000c },
    { "nvmlDeviceGetProcessUtilization", SAMPLES, MAX_PROCESSES },
    { "nvmlDeviceGetUtilizationRates", VALUE, 0 },
    { "nvmlDeviceGetCurrentClocksEventReasons", VALUE, 0 },
    { "nvmlDeviceGetCurrentClocksThrottleReasons", VALUE, 0 },
    { "nvmlDeviceGetFieldValues", FIELD, 74 },  /* time under the power cap */
    { "nvmlDeviceGetFieldValues", FIELD, 186 }, /* instant power */
    { "nvmlDeviceGetFieldValues", FIELD, 269 }, /* time slowed for heat, by software */
    { "nvmlDeviceGetFieldValues", FIELD, 270 }, /* and by hardware */
    { 0 },
};

static const Question processes[] = {
    { "nvmlDeviceGetComputeRunningProcesses_v3", LIST, MAX_PROCESSES },
    { "nvmlDeviceGetComputeRunningProcesses_v2", LIST, MAX_PROCESSES },
    { "nvmlDeviceGetGraphicsRunningProcesses_v3", LIST, MAX_PROCESSES },
    { "nvmlDeviceGetMPSComputeRunningProcesses_v3", LIST, MAX_PROCESSES },
    { "nvmlDeviceGetProcessUtilization", SAMPLES, MAX_PROCESSES },
    { "nvmlSystemGetProcessName", PROCESS_TEXT, 0 },
    { 0 },
};

static void *library, *device;
static unsigned listed_pid;

const char *answers_open(const char *uuid)
{
    static const char *const prefixes[] = { "GPU-", "MIG-" };
    library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*start)(void) = library ? dlsym(library, "nvmlInit_v2") : NULL;
    int (*find)(const char *, void **) = library ? dlsym(library, "nvmlDeviceGetHandleByUUID") : NULL;
    if (!start || !find || start() != 0)
        return NULL;
    for (int i = 0; i < 2; i++) {
        char name[TEXT_BYTES];
        snprintf(name, sizeof name, "%s%s", prefixes[i], uuid);
        if (find(name, &device) == 0)
            return prefixes[i];
    }
    return NULL;
}

static int ask(const Question *question, uint32_t *words)
{
    void *function = library ? dlsym(library, question->function) : NULL;
    if (!function)
        return ABSENT;
    words[0] = question->shape == SELECTED_VALUE ? 0 : question->argument;
    switch (question->shape) {
    case VALUE:
        return ((int (*)(void *, void *))function)(device, words);
    case SELECTED_VALUE:
        return ((int (*)(void *, unsigned, void *))function)(device, question->argument, words);
    case TWO_VALUES:
        return ((int (*)(void *, void *, void *))function)(device, words, words + 1);
    case TEXT:
        return ((int (*)(void *, void *, unsigned))function)(device, words, TEXT_BYTES);
    case LIST:
        return ((int (*)(void *, void *, void *))function)(device, words, words + 2);
    case SAMPLES:
        return ((int (*)(void *, void *, void *, unsigned long long))function)(device, words + 2, words, 0);
    case PROCESS_TEXT:
        return ((int (*)(unsigned, void *, unsigned))function)(listed_pid, words, TEXT_BYTES);
    case FIELD:
        return ((int (*)(void *, int, void *))function)(device, 1, words);
    case SYSTEM_VALUE:
        return ((int (*)(void *))function)(words);
    case SYSTEM_TEXT:
        return ((int (*)(void *, unsigned))function)(words, TEXT_BYTES);
    }
    return ABSENT;
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void print_answer(const Question *question, const char *moment)
{
    _Alignas(8) uint32_t words[ROOM_BYTES / 4] = { 0 };
    size_t count = ROOM_BYTES / 4;
    long long started_ns = now_ns();
    int status = ask(question, words);
    if (question->shape == LIST && status == 0 && words[0] > 0)
        listed_pid = words[2];
    printf(
        "{\"moment\":\"%s\",\"at_ns\":%lld,\"took_ns\":%lld,\"function\":\"%s\",\"argument\":%u,\"status\":",
        moment, started_ns, now_ns() - started_ns, question->function, question->argument);
    if (status == ABSENT)
        fputs("null", stdout);
    else
        printf("%d", status);
    while (count > 1 && words[count - 1] == 0)
        count--;
    for (size_t i = 0; i < count; i++)
        printf("%s%u", i ? "," : ",\"words\":[", words[i]);
    if (question->shape == TEXT || question->shape == SYSTEM_TEXT || question->shape == PROCESS_TEXT)
        printf("],\"text\":\"%.*s\"}\n", (int)strcspn((char *)words, "\"\\\n"), (char *)words);
    else
        puts("]}");
    fflush(stdout);
}

static void print_answers(const Question *questions, const char *moment)
{
    for (; questions->function; questions++)
        print_answer(questions, moment);
}

void answers_print_card(void)
{
    print_answers(card, "idle");
}

void answers_print_readings(const char *moment)
{
    print_answers(readings, moment);
}

void answers_print_processes(const char *moment)
{
    print_answers(processes, moment);
}
