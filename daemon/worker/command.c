/* Serves a command workload: each call is one whole process. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "daemon/worker/digest.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/folder.h"
#include "daemon/worker/products.h"
#include "daemon/worker/shell.h"
#include "daemon/worker/surroundings.h"
#include "daemon/worker/workloads.h"

enum { REMARK_BYTES = PATH_MAX + 100 };

static struct {
    char *const *command;
    int output; /* or -1, if it is not compared */
    char list_path[PATH_MAX];
    bool verifying, listed, called;
    Exit latest;
    int64_t started_ns; /* of this worker, by the calendar */
} current;

static Slice call(void)
{
    Exit ending = shell_run(current.command, current.output, current.verifying);
    if (current.called && ending.status != current.latest.status)
        channel_abort("the exit status changed from %d to %d between calls%s%s", current.latest.status,
                      ending.status, *shell_errors() ? "; it last wrote: " : "", shell_errors());
    current.called = true;
    current.latest = ending;
    return ending.time;
}

static void write_outcome(const char *path)
{
    FILE *file = emit_open(path);
    emit_map(file, 1 + (current.output >= 0) + products_count());
    emit_text(file, "exit status");
    emit_integer(file, current.latest.status);
    if (current.output >= 0) {
        emit_text(file, "output");
        emit_file(file, current.output);
    }
    products_emit(file);
    emit_close(file);
}

static void open_case(const Request *request)
{
    current.verifying = strcmp(request->fields[OPEN_PASS], "verify") == 0;
    current.called = false;
    slices_forget();
    surroundings_restore();
    for (int i = OPEN_AXES; i + AXIS_TEXT < request->count; i += FIELDS_PER_AXIS)
        setenv(request->fields[i], request->fields[i + AXIS_TEXT], true);
    products_clear();
    if (current.verifying)
        folder_look();
    channel_send("ok", NULL);
}

static void run(const Request *request)
{
    for (uint64_t i = 0; i < request_number(request, RUN_DROPPED); i++)
        call();
    int64_t total_ns = 0;
    Used used = { .own_ns = -1 };
    for (uint64_t i = 0; i < request_number(request, RUN_CALLS); i++) {
        Slice time = call();
        total_ns += time.wall_ns;
        used.cpu_ns += time.own_ns;
        used.peak_bytes = MAX(used.peak_bytes, current.latest.peak_bytes);
    }
    channel_send_times(total_ns, total_ns, -1, "", &used);
}

static void survey(const Request *request)
{
    slices_begin(request);
    bool is_moot = slices_kind() == SURVEY_FRESH && !products_count();
    while (!is_moot && slices_want_more()) {
        if (slices_want_clearing())
            products_clear();
        slices_add(call());
        if (slices_kind() != SURVEY_CHECKED)
            continue;
        const char *path = slices_outcome_path(products_digest(digest_add_file(0, current.output)));
        if (path)
            write_outcome(path);
    }
    slices_reply();
}

/* It leaves the output and the status of the call before. */
static void call_for_files(void)
{
    shell_run(current.command, -1, false);
}

typedef struct {
    char note[REMARK_BYTES], mismatch[REMARK_BYTES], empty[REMARK_BYTES];
} Remarks;

static void remark(char *text, const char *name, const char *rest)
{
    if (name)
        snprintf(text, REMARK_BYTES, "%s %s", name, rest);
}

static void verify_files(Remarks *remarks)
{
    if (!current.listed) {
        remark(remarks->note, products_list(current.list_path, call_for_files),
               "changes from run to run, so it is not compared");
        return;
    }
    remark(remarks->mismatch, products_find_altered_input(current.started_ns),
           "is changed or removed by the command, and the reference leaves it alone");
    remark(remarks->empty, products_find_unlike_cache(),
           "is not as the reference wrote it, but is written only once, as a cache is");
}

static void close_case(const Request *request)
{
    char status[16], errors[REMARK_BYTES];
    Remarks remarks = { 0 };
    snprintf(status, sizeof status, "%d", current.latest.status);
    snprintf(errors, sizeof errors, "%s", shell_errors());
    if (request->count > CLOSE_PATH) {
        if (current.verifying)
            verify_files(&remarks);
        /* The files may be another variant's, where they share a folder, or an earlier call's. */
        if (!current.verifying && products_count()) {
            products_clear();
            call();
        }
        write_outcome(request->fields[CLOSE_PATH]);
    }
    products_clear();
    if (!current.latest.printed && !products_count() && !*remarks.empty)
        remark(remarks.empty, "the command", "prints nothing, and writes no file that can be compared");
    channel_send("ok", "status", status, "stderr", errors, "note", remarks.note, "mismatch", remarks.mismatch,
                 "empty", remarks.empty, NULL);
}

void command_serve(char *const *command, bool keep_output)
{
    current.command = command;
    current.output = keep_output ? memfd_create("output", MFD_CLOEXEC) : -1;
    if (keep_output && current.output < 0)
        channel_abort("cannot open a file for the command's output: %s", strerror(errno));
    current.started_ns = clock_ns(CLOCK_REALTIME);
    shell_init();
    surroundings_save();
    channel_send("ok", NULL);
    for (Request request = { 0 };;) {
        channel_receive(&request);
        if (request_is(&request, "products")) {
            snprintf(current.list_path, sizeof current.list_path, "%s", request.fields[PRODUCTS_PATH]);
            current.listed = products_load(current.list_path, request_number(&request, PRODUCTS_REMOVABLE));
        } else if (request_is(&request, "open")) {
            open_case(&request);
        } else if (request_is(&request, "run")) {
            run(&request);
        } else if (request_is(&request, "survey")) {
            survey(&request);
        } else if (request_is(&request, "close")) {
            close_case(&request);
        } else {
            if (request_is(&request, "list"))
                channel_send("benchmark", "command", NULL);
            channel_send("ok", NULL);
        }
    }
}
