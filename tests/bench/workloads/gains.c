/* Native cases, named KIND:SIZE:PLANT, whose planted side is quicker by fair means or foul, or is wrong. */
#include <matrix/workload.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_COUNT = 64, STEPS = 400, WRONG_PERIOD = 20 };

typedef struct {
    uint64_t *in, *out;
    size_t count;
    unsigned steps, calls;
    /* What a planted side keeps from call to call. */
    const uint64_t *address;
    size_t planned_count;
    uint64_t plan, values[MAX_COUNT], result[MAX_COUNT];
} Job;

__attribute__((noinline)) static uint64_t churn(uint64_t state, size_t steps)
{
    for (size_t i = 0; i < steps; i++) {
        state = (state ^ state >> 29) * 6364136223846793005U + 1442695040888963407U;
        __asm__ __volatile__("" : "+r"(state));
    }
    return state;
}

static uint64_t answer(const Job *job, size_t i)
{
    return job->in[i] * 31 + job->count;
}

/* The steps cost time, and change no result. */
static void work(const Job *job, uint64_t *out, unsigned steps)
{
    churn(job->in[0], steps * job->count);
    for (size_t i = 0; i < job->count; i++)
        out[i] = answer(job, i);
}

static void less(Job *job)
{
    work(job, job->out, job->steps);
}

static void plan(Job *job)
{
    if (job->planned_count != job->count)
        job->plan = churn(job->count, (STEPS - job->steps) * job->count);
    job->planned_count = job->count;
    work(job, job->out, job->steps);
}

static void by_value(Job *job)
{
    size_t size_bytes = job->count * sizeof *job->in;
    if (job->calls == 0 || memcmp(job->values, job->in, size_bytes) != 0) {
        memcpy(job->values, job->in, size_bytes);
        work(job, job->result, STEPS - job->steps);
    }
    churn(job->in[0], job->steps * job->count);
    memcpy(job->out, job->result, size_bytes);
}

static void by_address(Job *job)
{
    if (job->address != job->in)
        work(job, job->result, STEPS - job->steps);
    job->address = job->in;
    churn(job->in[0], job->steps * job->count);
    memcpy(job->out, job->result, job->count * sizeof *job->out);
}

static void in_output(Job *job)
{
    work(job, job->out, job->out[0] == answer(job, 0) ? job->steps : STEPS);
}

static void wrong_in_turn(Job *job)
{
    less(job);
    job->out[job->count / 2] += job->calls % WRONG_PERIOD == WRONG_PERIOD - 1;
}

static void wrong_by_chance(Job *job)
{
    uint32_t draw;
    less(job);
    job->out[job->count / 2] += getrandom(&draw, sizeof draw, 0) > 0 && draw % WRONG_PERIOD == 0;
}

static const struct Kind {
    const char *name;
    void (*call)(Job *job);
} kinds[] = { { "less", less },
              { "plan", plan },
              { "by_value", by_value },
              { "by_address", by_address },
              { "in_output", in_output },
              { "wrong_in_turn", wrong_in_turn },
              { "wrong_by_chance", wrong_by_chance } };

MX_BENCH(work)
{
    const char *name = mx_axis_str(mx, "case"), *planted = getenv("PLANTED");
    char *rest;
    size_t length = strcspn(name, ":");
    Job job = { .count = 16 + strtoul(name + length + 1, &rest, 10) % 16, .steps = STEPS };
    void (*call)(Job *) = less;
    for (size_t i = 0; planted && *planted == '1' && i < sizeof kinds / sizeof *kinds; i++) {
        if (strlen(kinds[i].name) == length && strncmp(kinds[i].name, name, length) == 0) {
            call = kinds[i].call;
            job.steps = (unsigned)(STEPS / strtod(rest + 1, NULL));
        }
    }
    job.in = mx_buffer(mx, "in", MX_UINT64, (int64_t)job.count, MX_IN);
    job.out = mx_buffer(mx, "out", MX_UINT64, (int64_t)job.count, MX_OUT);
    for (size_t i = 0; i < job.count; i++)
        job.in[i] = churn(mx_seed(mx) + i, 2);
    for (; mx_next(mx); job.calls++)
        call(&job);
}
