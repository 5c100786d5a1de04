/* Serves a native workload.
 *
 * The benchmark owns the loop, so requests are answered from inside mx_next(): `open` is answered when the
 * benchmark first reaches it, each `run`, `survey` or `mislead` lets the loop turn, and `close` ends the
 * loop. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/gpu/nvidia/driver.h"
#include "daemon/worker/buffers.h"
#include "daemon/worker/channel.h"
#include "daemon/worker/crash.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/meter.h"
#include "daemon/worker/slices.h"
#include "daemon/worker/surroundings.h"
#include "daemon/worker/workloads.h"
#include "schema/matrix/workload.h"

enum { MESSAGE_BYTES = 2048 };

typedef enum { SETTING_UP, DROPPING, TIMING, SURVEYING, MISLEADING, RECHECKING, CLOSED } Phase;

static struct {
    Request open, request;
    bool verifying, rechecking;
    bool is_first;     /* the case is open for its first call alone */
    int64_t queued_ns; /* before that */
    Phase phase;
    bool alone;    /* each call is prepared and timed by itself */
    bool sliced;   /* the calls are timed into `slice` as well */
    bool by_meter; /* which only says what they used */
    Slice slice;
    uint64_t calls_left;
    uint64_t started_calls; /* or blocks, unless they are alone */
    uint64_t first_digest;  /* of the restored inputs, as the first call left them */
    bool skipped, failed;
    char skip_reason[MESSAGE_BYTES], message[MESSAGE_BYTES];
    int64_t id, attempt;
} current;

static void write_outcome(const char *path)
{
    FILE *file = emit_open(path);
    emit_map(file, buffers_count() + 1);
    emit_text(file, "error");
    if (current.failed) {
        emit_map(file, 3);
        emit_text(file, "message");
        emit_text(file, current.message);
        emit_text(file, "id");
        emit_integer(file, current.id);
        emit_text(file, "attempt");
        emit_integer(file, current.attempt);
    } else {
        emit_none(file);
    }
    buffers_emit(file);
    emit_close(file);
}

static int start_calls(mx_case *mx)
{
    uint64_t calls = current.alone ? 1 : current.calls_left;
    current.calls_left -= calls;
    if (current.verifying && current.started_calls == 1)
        current.first_digest = buffers_digest_restored_inputs();
    current.started_calls++;
    if (current.alone)
        buffers_restore(false);
    mx->remaining = calls - 1;
    /* Whichever clock gives the time is innermost. */
    if (current.sliced && current.by_meter)
        slice_start();
    meter_start();
    if (current.sliced && !current.by_meter)
        slice_start();
    return 1;
}

static void stop_calls(void)
{
    meter_stop();
    if (current.sliced)
        slice_stop(&current.slice);
}

static int enter(mx_case *mx, Phase phase, uint64_t calls)
{
    current.phase = phase;
    current.calls_left = calls;
    current.sliced = phase == SURVEYING || (phase == TIMING && current.request.count > RUN_CLOCK);
    current.by_meter =
        phase == TIMING && current.sliced && strcmp(current.request.fields[RUN_CLOCK], "cpu") == 0;
    current.slice = (Slice){ 0 };
    meter_reset(phase == TIMING);
    if (current.is_first)
        current.queued_ns = slice_queued_ns();
    return start_calls(mx);
}

static void report_times(void)
{
    Used used = { current.slice.cpu_ns, current.slice.own_ns, -1 };
    if (current.is_first && used.own_ns < 0)
        used.own_ns = MAX(used.cpu_ns, current.slice.wall_ns - (slice_queued_ns() - current.queued_ns));
    if (current.sliced && !current.by_meter && used.own_ns >= 0)
        channel_send_times(used.own_ns, used.own_ns, -1, "", &used);
    else
        meter_report(current.sliced ? &used : NULL);
}

static int start_slice(mx_case *mx)
{
    if (slices_want_clearing())
        buffers_restore(true);
    return enter(mx, SURVEYING, request_number(&current.request, SURVEY_CALLS));
}

static void end_slice(void)
{
    slices_add(current.slice);
    if (slices_kind() != SURVEY_CHECKED)
        return;
    buffers_fetch(false);
    const char *path = slices_outcome_path(buffers_digest());
    if (!path)
        return;
    buffers_fetch(true);
    write_outcome(path);
}

/* Returns whether the loop is to turn again. */
static int take_request(mx_case *mx)
{
    const Request *request = &current.request;
    channel_receive(&current.request);
    if (request_is(request, "restore")) {
        buffers_choose_restored(request->fields[RESTORE_INPUTS]);
        buffers_save(false);
        current.alone = current.alone || buffers_are_restored();
        channel_receive(&current.request);
    }
    if (request_is(request, "run") && request_number(request, RUN_DROPPED))
        return enter(mx, DROPPING, request_number(request, RUN_DROPPED));
    if (request_is(request, "run"))
        return enter(mx, TIMING, request_number(request, RUN_CALLS));
    if (request_is(request, "survey")) {
        slices_begin(request);
        return start_slice(mx);
    }
    if (request_is(request, "mislead")) {
        buffers_disguise((Disguise)request_number(request, MISLEAD_DISGUISE));
        current.phase = MISLEADING;
        return 1;
    }
    /* One more call, on outputs as they first were: otherwise code that works only once would look right. */
    current.phase = current.rechecking ? RECHECKING : CLOSED;
    if (current.rechecking)
        buffers_restore(true);
    return current.rechecking;
}

static int api_next(mx_case *mx)
{
    if (current.phase == DROPPING || current.phase == TIMING || current.phase == SURVEYING)
        stop_calls();
    if (current.skipped)
        return 0;
    if (current.calls_left)
        return start_calls(mx);
    switch (current.phase) {
    case SETTING_UP:
        buffers_save(current.rechecking);
        current.alone = buffers_are_restored() || meter_has_gpu();
        if (current.verifying)
            buffers_watch_inputs();
        meter_fence();
        channel_send("ok", NULL);
        break;
    case DROPPING:
        return enter(mx, TIMING, request_number(&current.request, RUN_CALLS));
    case TIMING:
        report_times();
        break;
    case SURVEYING:
        end_slice();
        if (slices_want_more())
            return start_slice(mx);
        slices_reply();
        break;
    case MISLEADING:
        meter_fence();
        buffers_reveal();
        current.failed = false;
        channel_send("ok", "suspect", "yes", NULL);
        break;
    case RECHECKING:
        current.phase = CLOSED;
        return 0;
    case CLOSED:
        channel_abort("mx_next was called after its loop had ended: a benchmark has one loop");
    }
    return take_request(mx);
}

static const char *api_axis_str(mx_case *mx, const char *name)
{
    for (int i = OPEN_AXES; i + AXIS_TEXT < current.open.count; i += FIELDS_PER_AXIS)
        if (strcmp(current.open.fields[i], name) == 0)
            return current.open.fields[i + AXIS_TEXT];
    channel_abort("the benchmark asks for axis \"%s\", which the spec lacks: add it under axes", name);
}

static int64_t api_axis_int(mx_case *mx, const char *name)
{
    const char *text = api_axis_str(mx, name);
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end)
        channel_abort("axis \"%s\" is \"%s\", which is not a decimal 64-bit integer", name, text);
    return value;
}

static uint64_t api_seed(mx_case *mx)
{
    const char *seed = getenv("MATRIX_SEED");
    return seed ? strtoull(seed, NULL, 10) : 0;
}

static void *api_buffer(mx_case *mx, const char *name, int type, int64_t count, int direction, int on_device)
{
    if (on_device && meter_has_gpu())
        return buffers_add(name, type, count, direction, ON_DEVICE);
    return buffers_add(name, type, count, direction, current.verifying ? GUARDED : PLAIN);
}

static void *api_stream(mx_case *mx)
{
    return matrix_gpu_stream();
}

/* Cheaper than snprintf, since an error path is timed too. */
static void copy_message(char *to, const char *from)
{
    size_t length = strnlen(from, MESSAGE_BYTES - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

static void api_error(mx_case *mx, const char *message, int64_t id, int64_t attempt)
{
    /* An error is never cleared, so one that strikes a single call among many is still seen. */
    if (!message)
        return;
    current.failed = true;
    copy_message(current.message, message);
    current.id = id;
    current.attempt = attempt;
}

static void api_skip(mx_case *mx, const char *reason)
{
    mx->remaining = 0;
    current.skipped = true;
    copy_message(current.skip_reason, reason ? reason : "");
}

static const struct mx_api api = { api_next,   api_axis_str, api_axis_int, api_seed,
                                   api_buffer, api_stream,   api_error,    api_skip };

/* A benchmark that left early has an outcome to compare, but no loop to time. */
static void answer_for_early_return(void)
{
    if (!current.verifying)
        channel_abort("the benchmark left its loop while it was being timed");
    if (current.phase == SETTING_UP) {
        if (!current.failed)
            channel_abort(
                "the benchmark returned without calling mx_next: put the work in `while (mx_next(mx))`");
        channel_send("ok", NULL);
        channel_expect(&current.request, "run");
    }
    channel_send_times(0, 0, -1, "", NULL);
    channel_expect(&current.request, "close");
}

static const char *why_no_result(void)
{
    if (current.failed || buffers_hold_result())
        return "";
    return buffers_count() ? "the benchmark writes to no output buffer" : "the benchmark registers no buffer";
}

static void serve_case(const struct mx_benchmark *benchmark)
{
    mx_case mx = { 0, &api };
    current.verifying = strcmp(current.open.fields[OPEN_PASS], "verify") == 0;
    current.rechecking = strcmp(current.open.fields[OPEN_PASS], "recheck") == 0;
    current.is_first = strcmp(current.open.fields[OPEN_PASS], "first") == 0;
    current.phase = SETTING_UP;
    current.calls_left = current.started_calls = 0;
    current.skipped = current.failed = false;
    slices_forget();
    benchmark->function(&mx);
    surroundings_restore();
    fflush(NULL);
    if (current.skipped) {
        channel_send("skip", current.skip_reason, NULL);
        return;
    }
    bool left_early = current.phase != CLOSED;
    if (left_early)
        answer_for_early_return();
    bool wants_outcome = current.request.count > CLOSE_PATH;
    if (wants_outcome)
        buffers_fetch(true);
    buffers_check_canaries();
    if (wants_outcome)
        write_outcome(current.request.fields[CLOSE_PATH]);
    char changes[MESSAGE_BYTES];
    buffers_list_changed_inputs(changes, sizeof changes);
    bool repeats = !current.verifying || current.started_calls < 2 ||
                   buffers_digest_restored_inputs() == current.first_digest;
    channel_send("ok", "changes", changes, "unrepeatable", repeats ? "" : "yes", "untimed",
                 left_early ? "the benchmark leaves its loop early" : "", "empty",
                 wants_outcome ? why_no_result() : "", NULL);
}

static const struct mx_benchmark *load(const char *library)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        channel_abort("%s", dlerror());
    struct mx_benchmark **list = dlsym(handle, "mx_benchmarks");
    if (!list || !*list)
        channel_abort("the library has no benchmark: define one with MX_BENCH, and export mx_benchmarks");
    if ((*list)->api_version > MX_API_VERSION)
        channel_abort("the library was built with a newer matrix/workload.h: build it with $MATRIX_CFLAGS");
    return *list;
}

void native_serve(const char *library)
{
    meter_open();
    crash_catch();
    const struct mx_benchmark *benchmarks = load(library);
    char facts[64] = "{}";
    if (benchmarks->cuda_runtime)
        snprintf(facts, sizeof facts, "{\"cuda_runtime\":\"%d.%d\"}", benchmarks->cuda_runtime / 1000,
                 benchmarks->cuda_runtime % 1000 / 10);
    surroundings_save();
    channel_send("ok", NULL);
    for (const Request *request = &current.open;;) {
        channel_receive(&current.open);
        if (request_is(request, "trace"))
            matrix_gpu_trace(request->fields[TRACE_FOLDER]);
        for (const struct mx_benchmark *benchmark = benchmarks; benchmark; benchmark = benchmark->next) {
            if (request_is(request, "list"))
                channel_send("benchmark", benchmark->name, NULL);
            else if (request_is(request, "open") &&
                     strcmp(benchmark->name, request->fields[OPEN_BENCHMARK]) == 0)
                serve_case(benchmark);
        }
        buffers_clear();
        if (!request_is(request, "open"))
            channel_send("ok", facts, NULL);
    }
}
