/* matrixctl doctor: compares a built-in workload with itself, and says what makes the host noisy. */
#include <inttypes.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/doctor/host.h"
#include "client/lib/follow.h"
#include "client/render/rows.h"
#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

enum { CPU_ROUNDS = 24, GPU_ROUNDS = 6 };
static const double usual_threshold = 0.02;

/* Returns the job's report. It is an ordinary job, so it waits its turn and stays in the history. */
static json_t *compare_with_itself(Link *link, const char *gpu, GError **error)
{
    g_autofree char *library = paths_library("libmatrix-doctor.so");
    g_autoptr(json_t) spec = json_pack(
        "{ss ss s{s{} s{}} s{ss} so s{si}}", "name", "matrixctl-doctor", "device", gpu ? gpu : "cpu",
        "variants", "first", "second", "workload", "native", library, "cases",
        gpu ? json_pack("[s]", "nothing") : json_pack("[sss]", "arithmetic", "memory", "allocation"),
        "measure", "rounds", gpu ? GPU_ROUNDS : CPU_ROUNDS);
    if (gpu)
        json_object_set_new(spec, "env", json_pack("{ss}", "MATRIX_SELF_CHECK", "always"));
    g_autofree char *text = json_to_line(spec);
    g_autoptr(json_t) receipt = link_ask(
        link, json_pack("{ss ss sb}", "op", "submit", "spec", text, "cancel_on_disconnect", true), error);
    g_autofree char *job = g_strdup_printf("%" PRId64, json_get_int(receipt, "job"));
    g_autoptr(json_t) status = receipt ? follow_progress(link, job, false, error) : NULL;
    return status ? follow_fetch_report(link, job, false, error) : NULL;
}

static const char *failure_of(const json_t *report)
{
    if (streq(json_get_text(report, "state"), "done"))
        return NULL;
    return json_get_text_or(json_object_get(report, "error"), "message", "it was cancelled");
}

/* Appends a row for each case, and returns the widest interval's reach. */
static double add_noise(json_t *noise, const json_t *report, const char *device)
{
    double widest = 0;
    const json_t *row;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row) {
        double reach = json_get_number(row, "high") / json_get_number(row, "ratio") - 1;
        json_t *entry = json_pack(
            "{ss sn sO sn sn sn sn so}", "device", device, "case", "completed_ns",
            json_object_get(json_object_get(json_object_get(row, "metrics"), "completed_ns"), "value"),
            "rounds", "ratio", "low", "high", "noise", json_finite(reach));
        json_object_update_existing(entry, (json_t *)row);
        json_array_append_new(noise, entry);
        widest = fmax(widest, reach);
    }
    return widest;
}

static void add_self_check(json_t *findings, const json_t *outcome)
{
    g_autoptr(json_t) by_reason = json_object();
    const char *metric, *reason;
    json_t *why, *metrics;
    json_object_foreach(json_object_get(outcome, "failures"), metric, why)
        json_append_once(json_ensure_array(by_reason, json_string_value(why)), metric);
    json_object_foreach(by_reason, reason, metrics) {
        g_autoptr(GString) remedy = g_string_new("on this host, these are null:");
        for (size_t i = 0; i < json_array_size(metrics); i++)
            g_string_append_printf(remedy, " %s", json_text_at(metrics, i));
        host_add_finding(findings, "self-check", remedy->str, "%s", reason);
    }
    if (json_get_bool(outcome, "passed"))
        host_add_finding(findings, "self-check", NULL, "known work gives the known times and counts");
}

static bool examine_gpu(Link *link, const char *uuid, json_t *noise, json_t *findings, GError **error)
{
    g_autoptr(json_t) report = compare_with_itself(link, uuid, error);
    if (!report)
        return false;
    if (failure_of(report)) {
        host_add_finding(findings, "CUDA", "see whether other CUDA programs run in the daemon's environment",
                         "%s", failure_of(report));
        return true;
    }
    add_noise(noise, report, "gpu");
    const json_t *metrics = json_object_get(json_array_get(json_object_get(report, "cases"), 0), "metrics");
    const json_t *environment =
        json_object_get(json_array_get(json_object_get(report, "variants"), 0), "environment");
    const char *why = json_get_text(json_object_get(metrics, "kernel_launches"), "why");
    host_add_finding(findings, "CUPTI",
                     why ? "traces need a libcupti that suits the driver, under CUDA_HOME or on the daemon's "
                           "LD_LIBRARY_PATH"
                         : NULL,
                     "%s", why ? why : json_get_text_or(environment, "cupti", "it works"));
    add_self_check(findings, json_object_get(environment, "self_check"));
    return true;
}

static json_t *examine(Link *link, GError **error)
{
    Host host = host_read();
    g_autoptr(json_t) findings = json_array();
    g_autoptr(json_t) noise = json_array();
    g_autoptr(json_t) inventory = link_ask(link, json_pack("{ss}", "op", "devices"), error);
    g_autoptr(json_t) report = inventory ? compare_with_itself(link, NULL, error) : NULL;
    if (!report)
        return NULL;
    if (failure_of(report))
        return fail_null(error, ERROR_FAILED, "the self-comparison failed: %s", failure_of(report));
    double floor = add_noise(noise, report, "cpu");
    host_judge(&host, findings);

    const char *free_gpu = NULL;
    const json_t *device;
    size_t index;
    json_array_foreach(json_object_get(inventory, "devices"), index, device)
        if (json_get_text(device, "uuid") && host_judge_gpu(device, findings) && !free_gpu)
            free_gpu = json_get_text(device, "uuid");
    if (json_get_text(inventory, "no_gpus"))
        host_add_finding(findings, "GPU", NULL, "none: %s", json_get_text(inventory, "no_gpus"));
    else if (!free_gpu)
        host_add_finding(findings, "CUPTI", "run this again when a GPU is free", "not checked");
    if (free_gpu && !examine_gpu(link, free_gpu, noise, findings, error))
        return NULL;
    return json_pack("{sf sO sO}", "noise_floor", floor, "cases", noise, "findings", findings);
}

static char *show_call(const json_t *row)
{
    return text_quantity(json_get_number(row, "completed_ns"), "ns");
}

static char *show_noise(const json_t *row)
{
    return g_strdup_printf("±%.1f%%", 100 * json_get_number(row, "noise"));
}

static void print_diagnosis(const json_t *diagnosis, Format format)
{
    static const Column columns[] = {
        { .key = "device" },
        { .key = "case" },
        { .key = "call", .right = true, .show = show_call },
        { .key = "rounds", .right = true },
        { .key = "against itself", .show = values_ratio },
        { .key = "noise", .right = true, .show = show_noise },
        { 0 },
    };
    const json_t *entry;
    size_t index;
    Rows *rows = rows_begin(stdout, format, columns);
    json_array_foreach(json_object_get(diagnosis, "cases"), index, entry)
        rows_add(rows, entry);
    rows_end(rows);
    double floor = json_get_number(diagnosis, "noise_floor");
    printf("\nThe CPU's noise floor is ±%.1f%% after %d rounds: %s.\n\n", 100 * floor, CPU_ROUNDS,
           floor <= usual_threshold       ? "the default threshold of 2% is within easy reach"
           : floor <= 2 * usual_threshold ? "the default threshold of 2% needs up to the default 96 rounds"
                                          : "expect `unsure` unless you raise measure.threshold or --rounds");

    g_autoptr(Table) table = table_new();
    table_add_column(table, "check", false, false);
    table_add_column(table, "finding", false, false);
    json_array_foreach(json_object_get(diagnosis, "findings"), index, entry) {
        table_add_cell(table, g_strdup(json_get_text(entry, "check")), TONE_PLAIN);
        table_add_cell(table, g_strdup(json_get_text(entry, "finding")),
                       json_get_bool(entry, "ok") ? TONE_GOOD : TONE_DOUBT);
        if (json_get_text(entry, "remedy"))
            table_add_remark(table, json_get_text(entry, "remedy"));
    }
    (format == FORMAT_MARKDOWN ? table_print_markdown : table_print)(table, stdout);
}

bool command_doctor(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return false;
    if (cli->format == FORMAT_CSV)
        return fail(error, ERROR_INPUT, "--format: doctor prints table, markdown, json or jsonl");
    g_autoptr(Link) link = link_open_or_embed(cli->socket, cli->original, error);
    g_autoptr(json_t) diagnosis = link ? examine(link, error) : NULL;
    if (diagnosis && (cli->format == FORMAT_JSON || cli->format == FORMAT_JSONL))
        cli_print_json(stdout, diagnosis, cli->format);
    else if (diagnosis)
        print_diagnosis(diagnosis, cli->format);
    return diagnosis != NULL;
}
