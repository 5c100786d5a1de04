#include "daemon/runner/passes/profile/turns.h"

#include <inttypes.h>
#include <time.h>

typedef struct {
    Profilers *profilers;
    Subject *subject;
    int64_t hang_ns;
} Turns;

static Worker *worker_of(const Turns *turns, const VariantResult *result)
{
    return turns->profilers->worker_set->workers[result->placed->position];
}

static int64_t limit_ns(const Turns *turns)
{
    return CLAMP(turns->profilers->deadline_ns - monotonic_ns(), 1, turns->hang_ns);
}

static bool run(const Turns *turns, const VariantResult *result, int64_t calls, GError **error)
{
    request_run(worker_of(turns, result), 0, calls, false);
    return worker_receive_ok(worker_of(turns, result), limit_ns(turns), error);
}

/* 0 if it cannot be read. */
static int64_t cpu_used_ns(const Worker *worker)
{
    clockid_t clock;
    struct timespec used = { 0 };
    if (clock_getcpuclockid(worker_pid(worker), &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * SECOND_NS + used.tv_nsec;
}

/* Finds what a warm call takes with all that is done before it, untimed. A busy machine lengthens its wall
 * time, and idle threads that spin its CPU time, so the shorter counts. */
static bool fit_plan(const Turns *turns, const VariantResult *result, int64_t repeats, GError **error)
{
    const int64_t enough_ns = 20 * MILLISECOND_NS;
    const Worker *worker = worker_of(turns, result);
    if (!run(turns, result, 1, error))
        return false;
    for (int64_t calls = 1;; calls *= 4) {
        int64_t started_ns = monotonic_ns(), used_ns = cpu_used_ns(worker);
        if (!run(turns, result, calls, error))
            return false;
        int64_t wall_ns = monotonic_ns() - started_ns, cpu_ns = cpu_used_ns(worker) - used_ns;
        int64_t took_ns = MAX(MIN(wall_ns, cpu_ns), 1);
        if (took_ns >= enough_ns || calls >= repeats * turns->subject->warm_up_calls) {
            subject_fit(turns->subject, (double)(repeats * took_ns) / (double)calls);
            return true;
        }
    }
}

static bool set_up(const Turns *turns, const VariantResult *result, int64_t repeats, GError **error)
{
    const Subject *subject = turns->subject;
    Recorder *recorder = turns->profilers->recorders[result->placed->position];
    recorder_reset(recorder, subject->period_ns);
    request_open(worker_of(turns, result), subject->case_result->id, false);
    if (!worker_receive_ok(worker_of(turns, result), limit_ns(turns), error))
        return false;
    request_conduct(subject->case_result, worker_of(turns, result));
    if (subject->rounds == 0 && repeats * subject->warm_up_calls > 1 &&
        !fit_plan(turns, result, repeats, error))
        return false;
    if (subject->warm_up_calls && !run(turns, result, repeats * subject->warm_up_calls, error))
        return false;
    recorder_reset(recorder, subject->period_ns);
    return true;
}

/* The order turns about from block to block, and from round to round. */
static bool run_blocks(const Turns *turns, GError **error)
{
    const Subject *subject = turns->subject;
    guint count = subject->results->len;
    worker_set_pin(turns->profilers->worker_set, !subject->case_result->concurrent);
    for (int64_t block = 0; block < subject->blocks; block++) {
        for (guint turn = 0; turn < count; turn++) {
            guint position = (block + subject->rounds) % 2 ? count - 1 - turn : turn;
            if (!run(turns, subject->results->pdata[position],
                     subject->repeats[position] * subject->block_calls, error))
                return false;
        }
    }
    worker_set_pin(turns->profilers->worker_set, false);
    return true;
}

static bool read_samples(const Turns *turns, const VariantResult *result, StackSamples *samples,
                         GError **error)
{
    const PlacedVariant *placed = result->placed;
    g_autofree char *library = workload_kind(placed)->links_libraries ? workload_path(placed) : NULL;
    g_autofree char *copy_dir =
        g_strdup_printf("%s/image-%02u", placed->attempt->scratch_dir, placed->position);
    EntryReader reader = { .symbols = turns->profilers->symbols,
                           .worker = worker_inner_pid(worker_of(turns, result)),
                           .library = library,
                           .samples = samples,
                           .round = turns->subject->rounds,
                           .view = launcher_view(placed->launcher),
                           .outer_pid = worker_pid(worker_of(turns, result)),
                           .copy_dir = copy_dir };
    return recorder_read(turns->profilers->recorders[placed->position], &reader, error);
}

static bool count_calls(const Turns *turns, const VariantResult *result, StackSamples *samples,
                        GError **error)
{
    enum { MISSES_THREADS = 1, FIRST_FUNCTION, FIELDS_PER_FUNCTION = 3 };
    if (samples->call_counts || !workload_kind(result->placed)->uses_python)
        return true;
    worker_send(worker_of(turns, result), "count");
    g_auto(GStrv) fields = worker_receive_fields(worker_of(turns, result), 1, limit_ns(turns), error);
    if (!fields)
        return false;
    samples->counts_miss_threads = streq(fields[MISSES_THREADS], "1");
    samples->call_counts = g_array_new(false, false, sizeof(CallCount));
    for (char **field = fields + FIRST_FUNCTION; field[0] && field[1] && field[2];
         field += FIELDS_PER_FUNCTION) {
        CallCount count = { site_intern((Site){ .kind = SITE_PYTHON, .name = field[0], .path = field[1] }),
                            g_ascii_strtoll(field[2], NULL, 10) };
        g_array_append_val(samples->call_counts, count);
    }
    return true;
}

/* A command that gives up under the sampler, as one built with ASan does, has not done its work. */
static bool close_case(const Turns *turns, const VariantResult *result, GError **error)
{
    worker_send(worker_of(turns, result), "close");
    g_autoptr(Remarks) remarks = request_await_remarks(worker_of(turns, result), limit_ns(turns), error);
    if (!remarks)
        return false;
    if (remarks->status == NO_INT || remarks->status == result->placed->attempt->spec->parity.status)
        return true;
    return fail(error, ERROR_FAILED,
                "under the sampler, the command exited with status %" PRId64 " on %s%s%s", remarks->status,
                result->placed->variant->name, remarks->errors ? "; it last wrote: " : "",
                remarks->errors ? remarks->errors : "");
}

static bool play(const Turns *turns, GError **error)
{
    Subject *subject = turns->subject;
    int64_t started_ns = monotonic_ns();
    EACH(const VariantResult, result, subject->results)
        if (!set_up(turns, result, subject->repeats[result_index], error))
            return false;
    if (!run_blocks(turns, error))
        return false;
    /* What follows takes long only the first time. */
    subject->round_ns = (double)(monotonic_ns() - started_ns);
    EACH(const VariantResult, result, subject->results) {
        StackSamples *samples = subject->samples[result_index];
        if (!read_samples(turns, result, samples, error) || !count_calls(turns, result, samples, error) ||
            !close_case(turns, result, error))
            return false;
        stack_samples_scale(samples, subject->rounds, 1 / (double)subject->repeats[result_index]);
    }
    return true;
}

bool turns_take(Profilers *profilers, Subject *subject, GError **error)
{
    /* A case may hang under the sampler alone, and should not take all the others' time to show it. */
    int64_t known_ns = case_result_verify_ns(subject->case_result) + (int64_t)subject->round_ns;
    Turns turns = { profilers, subject, 5 * SECOND_NS + 10 * known_ns };
    if (play(&turns, error)) {
        subject->rounds++;
        return true;
    }
    for (guint i = 0; i < subject->results->len; i++)
        stack_samples_forget(subject->samples[i], subject->rounds);
    return false;
}
