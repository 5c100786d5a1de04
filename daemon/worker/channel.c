#include "daemon/worker/channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NUMBER_BYTES = 24, MESSAGE_BYTES = 4096 };

/* Each of the first is sent as a backslash and the second. */
static const char plain[] = "\\\t\n", escaped[] = "\\tn";

static void write_all(const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(CHANNEL_FD, data, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            _exit(1);
        data += written;
        size -= (size_t)written;
    }
}

void channel_send(const char *field, ...)
{
    char line[MESSAGE_BYTES];
    size_t size = 0;
    va_list args;
    va_start(args, field);
    while (field) {
        for (; *field; field++) {
            if (size + 4 + MAX_FIELDS > sizeof line) {
                write_all(line, size);
                size = 0;
            }
            const char *special = strchr(plain, *field);
            if (special)
                line[size++] = '\\';
            line[size++] = (char)(special ? escaped[special - plain] : *field);
        }
        field = va_arg(args, const char *);
        line[size++] = field ? '\t' : '\n';
    }
    va_end(args);
    write_all(line, size);
}

static const char *number(char *text, int64_t value)
{
    snprintf(text, NUMBER_BYTES, "%" PRId64, value);
    return text;
}

void channel_send_times(int64_t completed_ns, int64_t host_ns, int64_t event_ns, const char *counters,
                        const Used *used)
{
    char text[6][NUMBER_BYTES];
    Used given = used ? *used : (Used){ -1, -1, -1 };
    channel_send("ok", number(text[0], completed_ns), number(text[1], host_ns), number(text[2], event_ns),
                 counters, number(text[3], given.cpu_ns), number(text[4], given.own_ns),
                 number(text[5], given.peak_bytes), NULL);
}

void channel_abort(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fflush(NULL);
    channel_send("error", message, NULL);
    _exit(1);
}

void *channel_require_memory(void *memory)
{
    if (!memory)
        channel_abort("out of memory");
    return memory;
}

int64_t clock_ns(clockid_t clock)
{
    static __typeof__(clock_gettime) *read_clock;
    if (!read_clock)
        read_clock = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "clock_gettime");
    struct timespec now;
    read_clock(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t usage_ns(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

/* The CPU time of other threads and of children, and the largest child's peak of memory. */
static void send_usage(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    int64_t others_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    char text[2][NUMBER_BYTES];
    channel_send("ok", number(text[0], others_ns + usage_ns(&children)),
                 number(text[1], children.ru_maxrss * 1024), NULL);
}

static void split(Request *request)
{
    char *out = request->line;
    request->count = 0;
    request->fields[request->count++] = out;
    for (const char *in = request->line; *in && *in != '\n'; in++) {
        if (*in == '\t' && request->count < MAX_FIELDS) {
            *out++ = '\0';
            request->fields[request->count++] = out;
        } else if (*in == '\\' && in[1]) {
            in++;
            const char *special = strchr(escaped, *in);
            *out++ = (char)(special ? plain[special - escaped] : *in);
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
}

void channel_receive(Request *request)
{
    static FILE *input;
    if (!input)
        input = fdopen(CHANNEL_FD, "r");
    for (;;) {
        size_t capacity = 0;
        free(request->line);
        request->line = NULL;
        ssize_t length = input ? getline(&request->line, &capacity, input) : -1;
        /* A workload may install a signal handler that interrupts the read. */
        if (length < 0 && input && ferror(input) && errno == EINTR) {
            clearerr(input);
            continue;
        }
        if (length < 0)
            _exit(0);
        split(request);
        if (!request_is(request, "usage"))
            return;
        send_usage();
    }
}

bool request_is(const Request *request, const char *verb)
{
    return strcmp(request->fields[0], verb) == 0;
}

void channel_expect(Request *request, const char *verb)
{
    channel_receive(request);
    if (!request_is(request, verb))
        channel_abort("the worker expected \"%s\" and was sent \"%s\"", verb, request->fields[0]);
}

uint64_t request_number(const Request *request, int index)
{
    return index < request->count ? strtoull(request->fields[index], NULL, 10) : 0;
}
