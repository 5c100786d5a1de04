/* matrixctl compare. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/render/report.h"
#include "schema/util/text.h"

static bool set_limit(json_t *request, const char *key, const char *text, GError **error)
{
    if (!text)
        return true;
    bool percent = g_str_has_suffix(text, "%"), is_ratio = streq(key, "max_regression");
    g_autofree char *digits = g_strndup(text, strlen(text) - percent);
    double value = -1;
    if (text_to_number(digits, &value) && percent)
        value = value / 100 + is_ratio;
    if (is_ratio ? !(value >= 1) : !(value >= 0 && value < 1))
        return fail(error, ERROR_INPUT, "--%s: expected %s, found \"%s\"", is_ratio ? "max-regression" : key,
                    is_ratio ? "a ratio such as 1.10" : "a change such as 2%", text);
    return json_object_set_new(request, key, json_real(value)) == 0;
}

static bool check_gate(const char *option, const char *text, GError **error)
{
    return !text || streq(text, "pass") || streq(text, "incomplete") ||
           fail(error, ERROR_INPUT, "--%s: expected incomplete or pass, found \"%s\"", option, text);
}

static json_t *parse_request(Cli *cli, gboolean *all, GError **error)
{
    g_auto(GStrv) across = NULL;
    g_auto(GStrv) variants = NULL;
    g_auto(GStrv) accept = NULL;
    g_autofree char *metric = NULL;
    g_autofree char *threshold = NULL;
    g_autofree char *max_regression = NULL;
    g_autofree char *unsure = NULL;
    g_autofree char *lost = NULL;
    g_autofree char *better = NULL;
    const GOptionEntry own[] = {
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
        FLAG_OPTION("all", 0, all, "Show every case of a long report"),
        { 0 },
    };
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 2, 2, error))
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
    return set_limit(request, "threshold", threshold, error) &&
                   set_limit(request, "max_regression", max_regression, error)
               ? g_steal_pointer(&request)
               : NULL;
}

/* Copies the samples and traces of `variant`, one side of a pair, to the rows of `candidate`. A comparison
 * names a variant "job N", followed by its own name if the job has several. */
static void copy_evidence(json_t *comparison, const char *candidate, const json_t *variant,
                          const json_t *source)
{
    static const char *const kinds[] = { "samples", "trace" };
    const char *own = strchr(json_get_text(variant, "name") + strlen("job "), ' ');
    const char *side = streq(json_get_text(variant, "role"), "baseline") ? "baseline" : "value",
               *member = "value";
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(source, "variants"), index, row)
        if (own && streq(json_get_text(row, "name"), own + 1) &&
            streq(json_get_text(row, "role"), "baseline"))
            member = "baseline";
    g_autoptr(json_t) by_case = json_object();
    json_array_foreach(json_object_get(source, "cases"), index, row)
        if (!own || streq(member, "baseline") || streq(json_get_text(row, "variant"), own + 1))
            json_object_set(by_case, json_get_text(row, "case"), row);
    json_array_foreach(json_object_get(comparison, "cases"), index, row) {
        const json_t *original = json_object_get(by_case, json_get_text(row, "case"));
        for (size_t i = 0; streq(json_get_text(row, "variant"), candidate) && i < G_N_ELEMENTS(kinds); i++) {
            json_t *evidence = json_object_get(json_object_get(original, kinds[i]), member);
            if (evidence)
                json_object_set(json_ensure_object(row, kinds[i]), side, evidence);
        }
    }
}

/* A comparison's variants come in pairs: one of the first job, and one of the second. */
static bool add_evidence(Link *link, json_t *comparison, GError **error)
{
    const json_t *variants = json_object_get(comparison, "variants");
    for (size_t side = 0; side < 2; side++) {
        g_autofree char *job =
            g_strdup_printf("%" PRId64, json_get_int(json_array_get(variants, side), "job"));
        g_autoptr(json_t) source = follow_fetch_report(link, job, true, error);
        if (!source)
            return false;
        for (size_t pair = 0; pair < json_array_size(variants); pair += 2)
            copy_evidence(comparison, json_get_text(json_array_get(variants, pair + 1), "name"),
                          json_array_get(variants, pair + side), source);
    }
    return true;
}

bool command_compare(Cli *cli, GError **error)
{
    gboolean all = false;
    g_autoptr(json_t) request = parse_request(cli, &all, error);
    g_autoptr(Link) link = request ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply = link ? link_ask(link, json_incref(request), error) : NULL;
    json_t *report = json_object_get(reply, "report");
    if (!reply || (cli->format == FORMAT_HTML && !add_evidence(link, report, error)))
        return false;
    render_report(stdout, report, &(ReportStyle){ cli->format, all, NULL });
    cli->status = follow_exit_status(report);
    return true;
}
