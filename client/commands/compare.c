/* matrixctl compare. */
#include <inttypes.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/render/report.h"
#include "schema/util/text.h"

/* Reads a number, or a percentage that is added to `origin`. NaN if it is neither. */
static double read_change(const char *text, double origin)
{
    bool percent = g_str_has_suffix(text, "%");
    g_autofree char *digits = g_strndup(text, strlen(text) - (percent ? 1 : 0));
    double value;
    if (!text_to_number(digits, &value))
        return NAN;
    return percent ? origin + value / 100 : value;
}

static bool set_limits(json_t *request, const char *threshold, const char *max_regression, GError **error)
{
    double change = threshold ? read_change(threshold, 0) : NAN;
    double ratio = max_regression ? read_change(max_regression, 1) : NAN;
    if (threshold && !(change >= 0 && change < 1))
        return fail(error, ERROR_INPUT, "--threshold: expected a change such as 2%%, found \"%s\"",
                    threshold);
    if (max_regression && !(ratio >= 1))
        return fail(error, ERROR_INPUT, "--max-regression: expected a ratio such as 1.10, found \"%s\"",
                    max_regression);
    json_object_update_new(
        request, json_pack("{so* so*}", "threshold", json_real(change), "max_regression", json_real(ratio)));
    return true;
}

static bool check_gate(const char *option, const char *text, GError **error)
{
    return !text || streq(text, "pass") || streq(text, "incomplete") ||
           fail(error, ERROR_INPUT, "--%s: expected incomplete or pass, found \"%s\"", option, text);
}

static json_t *parse_request(Cli *cli, gboolean *all, GError **error)
{
    GStrv across = NULL, variants = NULL, accept = NULL;
    const char *metric = NULL, *better = NULL, *threshold = NULL, *max_regression = NULL, *unsure = NULL,
               *lost = NULL;
    const GOptionEntry *options = OPTIONS(
        LIST_OPTION("across", &across, "Allow another device, driver, packages or workload", "KIND,..."),
        LIST_OPTION("variant", &variants, "Compare this variant; give it twice for one of each job", "NAME"),
        TEXT_OPTION("metric", &metric, "Compare this metric instead of the main one", "METRIC"),
        TEXT_OPTION("better", &better, "Whether it is better lower or higher, where the results do not say",
                    "WAY"),
        TEXT_OPTION("threshold", &threshold, "A smaller change is no change (2%)", "CHANGE"),
        TEXT_OPTION("max-regression", &max_regression, "Fail past this ratio (1.10)", "RATIO"),
        TEXT_OPTION("unsure", &unsure, "If an interval reaches past that: incomplete (the default) or pass",
                    "GATE"),
        TEXT_OPTION("lost", &lost, "If only the first job ran a case: incomplete (the default) or pass",
                    "GATE"),
        LIST_OPTION("accept", &accept, "Let no change in these cases block; repeatable", "GLOB"),
        FLAG_OPTION("all", 0, all, "Show every case of a long report"));
    if (!cli_read(cli, options, 2, 2, error))
        return NULL;
    if (variants && g_strv_length(variants) > 2)
        return fail_null(error, ERROR_INPUT, "--variant: give it once for both jobs, or once for each");
    if (!check_gate("unsure", unsure, error) || !check_gate("lost", lost, error))
        return NULL;
    if (better && !streq(better, "lower") && !streq(better, "higher"))
        return fail_null(error, ERROR_INPUT, "--better: expected lower or higher, found \"%s\"", better);
    g_autoptr(json_t) request =
        json_pack("{ss ss ss ss* ss* ss* ss*}", "op", "compare", "baseline", cli->args[0], "job",
                  cli->args[1], "metric", metric, "unsure", unsure, "lost", lost, "better", better);
    for (char **name = variants; name && *name; name++)
        json_array_append_new(json_ensure_array(request, "variants"), json_text(*name));
    for (char **glob = accept; glob && *glob; glob++)
        json_array_append_new(json_ensure_array(request, "accept"), json_text(*glob));
    for (char **list = across; list && *list; list++) {
        g_auto(GStrv) kinds = g_strsplit(*list, ",", -1);
        for (char **kind = kinds; *kind; kind++)
            json_array_append_new(json_ensure_array(request, "across"), json_text(*kind));
    }
    return set_limits(request, threshold, max_regression, error) ? g_steal_pointer(&request) : NULL;
}

/* Shares one variant's samples and trace in `original` with a row of the comparison. Each is the row's
 * baseline or its value. */
static void copy_evidence(ReportRow *row, bool to_baseline, const ReportRow *original, bool from_baseline)
{
    if (original->samples) {
        row->samples = row->samples ? row->samples : row_samples_new();
        GPtrArray **rounds = to_baseline ? &row->samples->baseline : &row->samples->value;
        g_ptr_array_unref(*rounds);
        *rounds = g_ptr_array_ref(from_baseline ? original->samples->baseline : original->samples->value);
    }
    if (original->trace) {
        row->trace = row->trace ? row->trace : row_trace_new();
        TracedNames **names = to_baseline ? &row->trace->baseline : &row->trace->value;
        traced_names_free(*names);
        *names = traced_names_copy(from_baseline ? original->trace->baseline : original->trace->value);
    }
}

/* For the rows of `candidate`, takes that of `variant`, which is either of its pair, from its own job's
 * report. A comparison names a variant "job N", followed by its own name if the job has several. */
static void add_evidence_of(Report *comparison, const char *candidate, const ReportVariant *variant,
                            const Report *source)
{
    const char *space = strchr(variant->name + strlen("job "), ' ');
    const ReportVariant *own = space ? list_find(source->variants, space + 1) : NULL;
    bool from_baseline = own && own->role == ROLE_BASELINE;
    g_autoptr(GHashTable) by_case = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(ReportRow, row, source->cases)
        if (!own || from_baseline || streq(row->variant, own->name))
            g_hash_table_insert(by_case, row->name, row);
    EACH(ReportRow, row, comparison->cases) {
        const ReportRow *original = g_hash_table_lookup(by_case, row->name);
        if (original && streq(row->variant, candidate))
            copy_evidence(row, variant->role == ROLE_BASELINE, original, from_baseline);
    }
}

/* A comparison's variants come in pairs: one of the first job, and one of the second. */
static bool add_evidence(Link *link, Report *comparison, GError **error)
{
    ReportVariant **variants = (ReportVariant **)comparison->variants->pdata;
    for (guint place = 0; place < 2; place++) {
        g_autofree char *job = g_strdup_printf("%" PRId64, variants[place]->job);
        g_autoptr(Report) source = fetch_report(link, job, true, error);
        if (!source)
            return false;
        for (guint pair = 0; pair < comparison->variants->len; pair += 2)
            add_evidence_of(comparison, variants[pair + 1]->name, variants[pair + place], source);
    }
    return true;
}

bool command_compare(Cli *cli, GError **error)
{
    gboolean all = false;
    g_autoptr(json_t) request = parse_request(cli, &all, error);
    if (!request || !cli_connect(cli, error))
        return false;
    g_autoptr(Report) report =
        cli->format == FORMAT_JSON
            ? fetch_report_as_json(cli->link, json_incref(request), stdout, error)
            : link_ask_record(cli->link, json_incref(request), "report", report_type(), error);
    if (!report || (cli->format == FORMAT_HTML && !add_evidence(cli->link, report, error)))
        return false;
    if (cli->format != FORMAT_JSON)
        render_report(stdout, report, &(ReportStyle){ cli->format, all, NULL });
    cli->status = follow_exit_status(report);
    return true;
}
