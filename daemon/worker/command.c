/* Serves a command workload: each call is one whole process. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/worker/digest.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/products.h"
#include "daemon/worker/shell.h"
#include "daemon/worker/surroundings.h"
#include "daemon/worker/workloads.h"

static struct {
    const char *command;
    int output; /* or -1, if it is not compared */
    char list_path[PATH_MAX];
    bool verifying, listed, called;
    Exit latest;
    const char *changing_file;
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
    current.changing_file = NULL;
    slices_forget();
    surroundings_restore();
    for (int i = OPEN_AXES; i + AXIS_TEXT < request->count; i += FIELDS_PER_AXIS)
        setenv(request->fields[i], request->fields[i + AXIS_TEXT], true);
    products_clear();
    if (current.verifying && !current.listed)
        products_look();
    channel_send("ok", NULL);
}

static void run(const Request *request)
{
    for (uint64_t i = 0; i < request_number(request, RUN_DROPPED); i++)
        call();
    int64_t total_ns = 0;
    for (uint64_t i = 0; i < request_number(request, RUN_CALLS); i++)
        total_ns += call().wall_ns;
    channel_send_times(total_ns, total_ns, -1, "");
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

static void list_products(void)
{
    if (products_find()) {
        shell_run(current.command, -1, false);
        current.changing_file = products_confirm();
    }
    products_save(current.list_path);
}

static void close_case(const Request *request)
{
    char status[16], errors[PATH_MAX], note[PATH_MAX + 64] = "";
    snprintf(status, sizeof status, "%d", current.latest.status);
    snprintf(errors, sizeof errors, "%s", shell_errors());
    if (request->count > CLOSE_PATH) {
        if (current.verifying && !current.listed)
            list_products();
        /* The files may be another variant's, where they share a folder, or an earlier call's. */
        if (!current.verifying && products_count()) {
            products_clear();
            call();
        }
        write_outcome(request->fields[CLOSE_PATH]);
    }
    products_clear();
    if (current.changing_file)
        snprintf(note, sizeof note, "%s changes from run to run, so it is not compared",
                 current.changing_file);
    bool empty = !current.latest.printed && !products_count();
    channel_send("ok", "status", status, "stderr", errors, "note", note, "empty",
                 empty ? "the command prints nothing, and writes no file that can be compared" : "", NULL);
}

void command_serve(const char *command, bool keep_output)
{
    current.command = command;
    current.output = keep_output ? memfd_create("output", MFD_CLOEXEC) : -1;
    if (keep_output && current.output < 0)
        channel_abort("cannot open a file for the command's output: %s", strerror(errno));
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
