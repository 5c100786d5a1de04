/* The worker's end of its conversation with matrix-run: lines of tab-separated fields on descriptor 3.
 * docs/internals.md has the requests and replies. Everything in this folder depends on libc alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

enum { CHANNEL_FD = 3, MAX_FIELDS = 128 };

typedef struct {
    char *line;
    char *fields[MAX_FIELDS];
    int count;
} Request;

/* Waits for the next request, replacing what `request` held. Exits when matrix-run has gone. Answers `usage`
 * itself. */
void channel_receive(Request *request);
/* Requires the request to be `verb`. */
void channel_expect(Request *request, const char *verb);
bool request_is(const Request *request, const char *verb);
/* A field as a number. */
uint64_t request_number(const Request *request, int index);

/* Sends the fields, up to NULL. Safe in a signal handler. */
__attribute__((sentinel)) void channel_send(const char *field, ...);
/* What the calls of a `run` used, as daemon/runner/workloads/request.h describes it. */
typedef struct {
    int64_t cpu_ns, own_ns, peak_bytes;
} Used;
/* The reply to `run`. A negative figure is none; `counters` is a JSON object, or empty; `used` may be NULL.
 */
void channel_send_times(int64_t completed_ns, int64_t host_ns, int64_t event_ns, const char *counters,
                        const Used *used);
/* Reports an error as the current request's reply, and exits. */
__attribute__((noreturn, format(printf, 1, 2))) void channel_abort(const char *format, ...);
/* Returns `memory`, or does that if it is NULL. */
void *channel_require_memory(void *memory);

/* Reads libc's own clock, whatever has been preloaded to fake the time. */
int64_t clock_ns(clockid_t clock);
/* User and system time together. */
int64_t usage_ns(const struct rusage *usage);
