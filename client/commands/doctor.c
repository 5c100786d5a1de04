/* matrixctl doctor: compares a built-in workload with itself, and says what makes the host noisy. */
#include <inttypes.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/doctor/host.h"
#include "client/lib/follow.h"
#include "client/lib/groups.h"
#include "client/lib/upload.h"
#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

enum { CPU_ROUNDS = 24, GPU_ROUNDS = 6 };
static const double usual_threshold = 0.02;

#define CASE_NOISE(X)                                                                                        \
    X(TEXT, device)                                                                                          \
    X(TEXT, name, .key = "case")                                                                             \
    X(NUMBER, completed_ns)                                                                                  \
    X(INT, rounds)                                                                                           \
    X(NUMBER, ratio)                                                                                         \
    X(NUMBER, low)                                                                                           \
    X(NUMBER, high)                                                                                          \
    X(NUMBER, noise) /* how far the interval reaches */
DECLARE_RECORD(CaseNoise, case_noise, CASE_NOISE)

#define DIAGNOSIS(X) X(NUMBER, noise_floor) X(LIST, cases, case_noise) X(LIST, findings, host_finding)
DECLARE_RECORD(Diagnosis, diagnosis, DIAGNOSIS)

/* What a variant's environment says of its GPU. `failures` has a reason for each metric. */
#define SELF_CHECK(X) X(BOOL, passed) X(PAIRS, failures)
DECLARE_RECORD(SelfCheck, self_check, SELF_CHECK)
#define GPU_FACTS(X) X(TEXT, cupti) X(RECORD, self_check, SelfCheck, self_check)
DECLARE_RECORD(GpuFacts, gpu_facts, GPU_FACTS)

/* It is an ordinary job, so it waits its turn and stays in the history. */
static Report *compare_with_itself(Link *link, const char *gpu, GError **error)
{
    g_autofree char *library = paths_library("libmatrix-doctor.so");
    g_autoptr(json_t) spec = json_pack(
        "{ss ss s{s{} s{}} s{ss} so s{si}}", "name", "matrixctl-doctor", "device", gpu ? gpu : "cpu",
        "variants", "first", "second", "workload", "native", library, "cases",
        gpu ? json_pack("[s]", "nothing") : json_pack("[sss]", "arithmetic", "memory", "allocation"),
        "measure", "rounds", gpu ? GPU_ROUNDS : CPU_ROUNDS);
    if (gpu)
        json_object_set_new(spec, "env", json_pack("{ss}", "MATRIX_SELF_CHECK", "always"));
    g_autoptr(Submission) submission = submission_new();
    submission->spec = json_to_line(spec);
    submission->verdicts_only = true;
    int64_t id = upload_submit(NULL, link, submission, true, error);
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    if (!id || !follow_progress(link, job, false, error))
        return NULL;
    return fetch_report(link, job, false, error);
}

static const char *failure_of(const Report *report)
{
    return report->error ? report->error->message : "it was cancelled";
}

/* Adds each case, and returns the widest interval's reach. */
static double add_noise(Diagnosis *diagnosis, const Report *report, const char *device)
{
    double widest = 0;
    EACH(const ReportRow, row, report->cases) {
        const Reading *time = report_row_reading(row, metric_table[TIME_COMPLETED].name);
        CaseNoise *entry = g_new(CaseNoise, 1);
        *entry = (CaseNoise){
            g_strdup(device), g_strdup(row->name), time ? time->value : NAN,  row->rounds, row->ratio,
            row->low,         row->high,           row->high / row->ratio - 1
        };
        g_ptr_array_add(diagnosis->cases, entry);
        widest = fmax(widest, entry->noise);
    }
    return widest;
}

static void add_self_check(GPtrArray *findings, const SelfCheck *check)
{
    g_autoptr(Groups) by_reason = groups_new();
    EACH(const Pair, failure, check->failures)
        groups_add(by_reason, failure->text, failure->name);
    EACH(const Group, reason, by_reason->list) {
        g_autofree char *metrics = texts_join(reason->items, " ");
        g_autofree char *remedy = g_strconcat("on this host, these are null: ", metrics, NULL);
        host_add_finding(findings, "self-check", remedy, "%s", reason->key);
    }
    if (check->passed)
        host_add_finding(findings, "self-check", NULL, "known work gives the known times and counts");
}

static bool examine_gpu(Link *link, const char *uuid, Diagnosis *diagnosis, GError **error)
{
    g_autoptr(Report) report = compare_with_itself(link, uuid, error);
    if (!report)
        return false;
    GPtrArray *findings = diagnosis->findings;
    if (report->state != JOB_DONE) {
        host_add_finding(findings, "CUDA", "see whether other CUDA programs run in the daemon's environment",
                         "%s", failure_of(report));
        return true;
    }
    add_noise(diagnosis, report, "gpu");
    g_autoptr(GpuFacts) facts =
        gpu_facts_from_json(report_find_variant(report, ROLE_BASELINE)->environment, NULL);
    const ReportRow *row = report->cases->len ? report->cases->pdata[0] : NULL;
    const Reading *launches = report_row_reading(row, metric_table[METRIC_KERNEL_LAUNCHES].name);
    if (launches && launches->why)
        host_add_finding(findings, "CUPTI",
                         "traces need a libcupti that suits the driver, under CUDA_HOME or on the daemon's "
                         "LD_LIBRARY_PATH",
                         "%s", launches->why);
    else
        host_add_finding(findings, "CUPTI", NULL, "%s", facts && facts->cupti ? facts->cupti : "it works");
    if (facts && facts->self_check)
        add_self_check(findings, facts->self_check);
    return true;
}

static Diagnosis *examine(Link *link, GError **error)
{
    Host host = host_read();
    g_autoptr(json_t) reply = link_ask(link, json_pack("{ss}", "op", "devices"), error);
    g_autoptr(DeviceList) list = device_list_from_json(reply, error);
    g_autoptr(Report) report = list ? compare_with_itself(link, NULL, error) : NULL;
    if (!report)
        return NULL;
    if (report->state != JOB_DONE)
        return fail_null(error, ERROR_FAILED, "the self-comparison failed: %s", failure_of(report));
    g_autoptr(Diagnosis) diagnosis = diagnosis_new();
    diagnosis->noise_floor = add_noise(diagnosis, report, "cpu");
    host_judge(&host, diagnosis->findings);

    const char *free_gpu = NULL;
    EACH(const ListedDevice, device, list->devices) {
        if (device->uuid)
            host_judge_gpu(device, diagnosis->findings);
        if (!free_gpu && !device->lease && !device->obstacle && device->compute_mode != COMPUTE_PROHIBITED)
            free_gpu = device->uuid;
    }
    if (list->no_gpus)
        host_add_finding(diagnosis->findings, "GPU", NULL, "none: %s", list->no_gpus);
    else if (!free_gpu)
        host_add_finding(diagnosis->findings, "CUPTI", "run this again when a GPU is free", "not checked");
    if (free_gpu && !examine_gpu(link, free_gpu, diagnosis, error))
        return NULL;
    return g_steal_pointer(&diagnosis);
}

static void print_noise(const Diagnosis *diagnosis, bool markdown)
{
    g_autoptr(Table) table = table_new();
    table_add_column(table, "device", false, false);
    table_add_column(table, "case", false, true);
    table_add_column(table, "call", true, false);
    table_add_column(table, "rounds", true, false);
    table_add_column(table, "against itself", false, false);
    table_add_column(table, "noise", true, false);
    EACH(const CaseNoise, entry, diagnosis->cases) {
        table_add_cell(table, g_strdup(entry->device), TONE_PLAIN);
        table_add_cell(table, g_strdup(entry->name), TONE_PLAIN);
        table_add_cell(table, text_quantity(entry->completed_ns, "ns"), TONE_PLAIN);
        table_add_cell(table, g_strdup_printf("%" PRId64, entry->rounds), TONE_PLAIN);
        table_add_cell(table, values_ratio(entry->ratio, entry->low, entry->high), TONE_PLAIN);
        table_add_cell(table, g_strdup_printf("±%.1f%%", 100 * entry->noise), TONE_PLAIN);
    }
    table_print(table, stdout, markdown);
    const char *outlook = "expect `unsure` unless you raise measure.threshold or --rounds";
    if (diagnosis->noise_floor <= usual_threshold)
        outlook = "the default threshold of 2% is within easy reach";
    else if (diagnosis->noise_floor <= 2 * usual_threshold)
        outlook = "the default threshold of 2% needs up to 96 rounds";
    printf("\nThe CPU's noise floor is ±%.1f%% after %d rounds: %s.\n\n", 100 * diagnosis->noise_floor,
           CPU_ROUNDS, outlook);
}

static void print_findings(const GPtrArray *findings, bool markdown)
{
    g_autoptr(Table) table = table_new();
    table_add_column(table, "check", false, false);
    table_add_column(table, "finding", false, false);
    EACH(const HostFinding, entry, findings) {
        table_add_cell(table, g_strdup(entry->check), TONE_PLAIN);
        table_add_cell(table, g_strdup(entry->finding), entry->ok ? TONE_GOOD : TONE_DOUBT);
        if (entry->remedy)
            table_add_remark(table, entry->remedy);
    }
    table_print(table, stdout, markdown);
}

bool command_doctor(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 0, 0, error) || !link_check_local(cli->socket, "doctor", error))
        return false;
    if (cli->format == FORMAT_CSV)
        return fail(error, ERROR_INPUT, "--format: doctor prints table, markdown, json or jsonl");
    cli->link = link_open_or_embed(cli->socket, cli->original, error);
    g_autoptr(Diagnosis) diagnosis = cli->link ? examine(cli->link, error) : NULL;
    if (!diagnosis)
        return false;
    if (format_is_json(cli->format)) {
        cli_print_record(cli, diagnosis_type(), diagnosis);
        return true;
    }
    print_noise(diagnosis, cli->format == FORMAT_MARKDOWN);
    print_findings(diagnosis->findings, cli->format == FORMAT_MARKDOWN);
    return true;
}
