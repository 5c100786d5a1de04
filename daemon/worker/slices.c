#include "daemon/worker/slices.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/workloads.h"

enum { MAX_SLICES = 4096, MAX_OUTCOMES = 2, FEWEST_FRESH_SLICES = 8, NUMBER_BYTES = 21 };

static struct {
    int64_t wall_ns, cpu_ns;
    long waits;
} started;

static struct {
    SurveyKind kind;
    uint64_t wanted, count;
    int64_t deadline_ns;
    const char *path;
    int outcomes;
    bool has_digest;
    uint64_t digest;
    Slice slices[MAX_SLICES];
} survey;

void slice_start(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    started.waits = usage.ru_nvcsw;
    started.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    started.wall_ns = clock_ns(CLOCK_MONOTONIC);
}

/* A thread that never chose to wait lost the rest of its time to others. Sandboxes count CPU time in ticks,
 * so it can be zero. Reading it is often when the scheduler switches, which then is the next slice's. */
void slice_stop(Slice *slice)
{
    static long switches;
    int64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - started.wall_ns;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - started.cpu_ns;
    slice->switched = slice->switched || usage.ru_nivcsw != switches;
    switches = usage.ru_nivcsw;
    slice->wall_ns += wall_ns;
    slice->cpu_ns += cpu_ns < wall_ns ? cpu_ns : wall_ns;
    if (slice->own_ns < 0 || usage.ru_nvcsw != started.waits)
        slice->own_ns = -1;
    else
        slice->own_ns += cpu_ns > 0 && cpu_ns < wall_ns ? cpu_ns : wall_ns;
}

int64_t slice_queued_ns(void)
{
    char text[3 * NUMBER_BYTES + 1] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *second = read(fd, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    close(fd);
    return second ? strtoll(second, NULL, 10) : 0;
}

void slices_begin(const Request *request)
{
    const char *kind = request->fields[SURVEY_KIND];
    survey.kind = SURVEY_PLAIN;
    if (strcmp(kind, "checked") == 0)
        survey.kind = SURVEY_CHECKED;
    else if (strcmp(kind, "fresh") == 0)
        survey.kind = SURVEY_FRESH;
    survey.wanted = request_number(request, SURVEY_SLICES);
    survey.deadline_ns = clock_ns(CLOCK_MONOTONIC) + (int64_t)request_number(request, SURVEY_LIMIT_NS);
    survey.path = request->fields[SURVEY_PATH];
    survey.count = 0;
    survey.outcomes = 0;
}

SurveyKind slices_kind(void)
{
    return survey.kind;
}

bool slices_want_clearing(void)
{
    return survey.kind == SURVEY_CHECKED || (survey.kind == SURVEY_FRESH && survey.count % 2 == 0);
}

bool slices_want_more(void)
{
    if (survey.count >= survey.wanted || survey.count == MAX_SLICES || survey.outcomes == MAX_OUTCOMES)
        return false;
    uint64_t fewest = survey.kind == SURVEY_FRESH ? FEWEST_FRESH_SLICES : 1;
    return survey.count < fewest || clock_ns(CLOCK_MONOTONIC) < survey.deadline_ns;
}

void slices_add(Slice slice)
{
    survey.slices[survey.count++] = slice;
}

const char *slices_outcome_path(uint64_t digest)
{
    static char path[PATH_MAX];
    if (survey.has_digest && digest == survey.digest)
        return NULL;
    survey.has_digest = true;
    survey.digest = digest;
    snprintf(path, sizeof path, "%s-%d", survey.path, survey.outcomes++);
    return path;
}

void slices_reply(void)
{
    static char times[MAX_SLICES * 3 * NUMBER_BYTES + 1];
    char *end = times, outcomes[NUMBER_BYTES];
    *end = '\0';
    for (const Slice *slice = survey.slices; slice < survey.slices + survey.count; slice++)
        end += sprintf(end, "%" PRId64 " %" PRId64 " %d ", slice->wall_ns, slice->own_ns, slice->switched);
    snprintf(outcomes, sizeof outcomes, "%d", survey.outcomes);
    channel_send("ok", "times", times, "outcomes", outcomes, NULL);
}

void slices_forget(void)
{
    survey.has_digest = false;
}
