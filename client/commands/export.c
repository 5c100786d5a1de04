/* matrixctl export. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/exchange/publish.h"
#include "client/lib/follow.h"
#include "client/render/cases.h"
#include "schema/util/text.h"
#include "schema/words.h"

static bool is_named(const json_t *status, const char *glob)
{
    const char *name = json_get_text(status, "name");
    return glob ? name_is_selected(glob, name) : !g_str_has_prefix(name, BISECT_PREFIX);
}

/* Appends a job's status, or those of a sweep's members, newest first. */
static bool add_job(Link *link, const char *job, json_t *statuses, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, json_pack("{ss ss}", "op", "status", "job", job), error);
    json_t *status = json_object_get(reply, "status");
    /* Members follow their sweep. */
    for (int64_t member = json_get_int(status, "members"); member > 0; member--) {
        g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(status, "job") + member);
        if (!add_job(link, id, statuses, error))
            return false;
    }
    return json_array_append(statuses, status) == 0;
}

/* The finished jobs that were asked for, oldest first, by id. */
static json_t *select_jobs(Link *link, char **jobs, const char *glob, GError **error)
{
    g_autoptr(json_t) statuses = json_array();
    for (guint i = jobs ? g_strv_length(jobs) : 0; i-- > 0;)
        if (!add_job(link, jobs[i], statuses, error))
            return NULL;
    g_autoptr(json_t) all =
        jobs ? NULL : link_ask(link, json_pack("{ss si}", "op", "status", "limit", 0), error);
    if (!jobs && !all)
        return NULL;
    json_array_extend(statuses, json_object_get(all, "jobs"));
    g_autoptr(json_t) selected = json_object();
    for (size_t i = json_array_size(statuses); i-- > 0;) {
        json_t *status = json_array_get(statuses, i);
        g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(status, "job"));
        if (streq(json_get_text(status, "state"), "done") && !json_get_int(status, "members") &&
            ((jobs && !glob) || is_named(status, glob)))
            json_object_set(selected, id, status);
    }
    return json_object_size(selected)
               ? g_steal_pointer(&selected)
               : fail_null(error, ERROR_INPUT, "there is nothing to export: no such job is done");
}

static bool export_document(Link *link, Publisher *publisher, const json_t *document, const char *job,
                            GError **error)
{
    bool imported = streq(json_get_text(document, "role"), "imported");
    g_autoptr(json_t) report = imported ? NULL : follow_fetch_report(link, job, false, error);
    return (imported || report) && publisher_add_document(publisher, document, report, error);
}

/* Removes from `others` the jobs that have documents. */
static bool export_documents(Link *link, Publisher *publisher, const json_t *jobs, json_t *others,
                             GError **error)
{
    const char *only =
        json_object_size(jobs) == 1 ? json_object_iter_key(json_object_iter((json_t *)jobs)) : NULL;
    for (int64_t after = 0;;) {
        g_autoptr(json_t) reply = link_ask(
            link, json_pack("{ss ss* sI}", "op", "documents", "job", only, "after", (json_int_t)after),
            error);
        json_t *documents = json_object_get(reply, "documents"), *document;
        size_t index;
        if (json_array_size(documents) == 0)
            return reply != NULL;
        json_array_foreach(documents, index, document) {
            g_autofree char *job = g_strdup_printf("%" PRId64, json_get_int(document, "job"));
            after = json_get_int(document, "id");
            json_object_del(others, job);
            if (json_object_get(jobs, job) && !export_document(link, publisher, document, job, error))
                return false;
        }
    }
}

static bool export_ginkgo(Link *link, Publisher *publisher, json_t *jobs, bool every_job, GError **error)
{
    g_autoptr(json_t) others = json_copy(jobs);
    g_autoptr(json_t) latest = json_object();
    if (!export_documents(link, publisher, jobs, others, error))
        return false;
    const char *job;
    json_t *status;
    json_object_foreach(others, job, status) {
        g_autofree char *key = g_strjoin("\n", json_get_text(status, "name"), json_get_text(status, "device"),
                                         every_job ? job : NULL, NULL);
        json_set_text(latest, key, job);
    }
    json_object_foreach(latest, job, status) {
        g_autoptr(json_t) report = follow_fetch_report(link, json_string_value(status), false, error);
        if (!report || !publisher_add_report(publisher, report, error))
            return false;
    }
    int64_t count = publisher_finish(publisher, error);
    if (count > 0)
        cli_say("wrote %" PRId64 " result file%s", count, plural(count));
    return count > 0 ||
           (count == 0 && fail(error, ERROR_INPUT, "there is nothing to export: those jobs have no cases"));
}

static void add_measures(json_t *benchmark, const json_t *row, const char *main_metric)
{
    const char *metric;
    json_t *figure;
    json_object_foreach(json_object_get(row, "metrics"), metric, figure) {
        json_t *value = json_object_get(figure, "value");
        g_autofree char *name = g_utf8_substring(metric, 0, MIN(g_utf8_strlen(metric, -1), 64));
        const char *slash = strrchr(metric, '/');
        bool is_time =
            streq(metric, main_metric) && streq(json_get_text_or(figure, "unit", metric_unit(metric)), "ns");
        bool is_bound = streq(slash, "/lower_value") || streq(slash, "/upper_value");
        g_autofree char *bounded = is_bound ? g_strndup(metric, (size_t)(slash - metric)) : NULL;
        if (json_is_number(value))
            json_object_set(json_ensure_object(benchmark, is_bound  ? bounded
                                                          : is_time ? "latency"
                                                                    : name),
                            is_bound ? slash + 1 : "value", value);
    }
}

static bool export_bencher(Link *link, const char *job, const char *path, GError **error)
{
    g_autoptr(json_t) report = follow_fetch_report(link, job, false, error);
    g_autoptr(json_t) benchmarks = json_object();
    if (!report)
        return false;
    json_t *rows = json_object_get(report, "cases"), *row;
    size_t index;
    bool several = false;
    json_array_foreach(rows, index, row)
        several = several ||
                  !streq(json_get_text(row, "variant"), json_get_text(json_array_get(rows, 0), "variant"));
    json_array_foreach(rows, index, row) {
        g_autoptr(json_t) benchmark = json_object();
        g_autofree char *name =
            g_strjoin("/", json_get_text(row, "case"), several ? json_get_text(row, "variant") : NULL, NULL);
        add_measures(benchmark, row, cases_metric(report));
        if (json_object_size(benchmark))
            json_object_set(benchmarks, name, benchmark);
    }
    if (json_object_size(benchmarks) == 0)
        return fail(error, ERROR_INPUT, "there is nothing to export: job %s measured nothing", job);
    bool to_file = path && !streq(path, "-");
    FILE *out = to_file ? fopen(path, "we") : stdout;
    if (out)
        cli_print_json(out, benchmarks, FORMAT_JSON);
    return (out && (!to_file || fclose(out) == 0)) || fail_errno(error, "write", path);
}

bool command_export(Cli *cli, GError **error)
{
    static const char *const layouts[] = { "ginkgo", "bencher", NULL };
    g_auto(GStrv) jobs = NULL;
    g_autofree char *layout = NULL;
    g_autofree char *glob = NULL;
    g_autofree char *hardware = NULL;
    g_autofree char *executor = NULL;
    const GOptionEntry own[] = {
        TEXT_OPTION("layout", &layout, "ginkgo, or bencher for one job in the Bencher Metric Format",
                    "LAYOUT"),
        LIST_OPTION("job", &jobs, "This job, instead of the latest results; repeatable for ginkgo", "JOB"),
        TEXT_OPTION("name", &glob, "Only jobs with this name", "GLOB"),
        TEXT_OPTION("hardware", &hardware, "The first folder under data/, instead of the device's model",
                    "NAME"),
        TEXT_OPTION("executor", &executor, "The second, instead of cuda or reference", "NAME"),
        { 0 },
    };
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 0, 1, error))
        return false;
    if (layout && text_index(layout, layouts) < 0) {
        g_autofree char *message = text_unknown("layout", layout, layouts);
        return fail(error, ERROR_INPUT, "--layout: %s", message);
    }
    bool is_ginkgo = streq(layout, "ginkgo");
    if (!layout || (is_ginkgo && !cli->args[0]))
        return fail(error, ERROR_INPUT, "usage: matrixctl export %s", cli->command->arguments);
    if (!is_ginkgo && jobs && jobs[1])
        return fail(error, ERROR_INPUT, "--job: Bencher's format holds one job");

    g_autoptr(Link) link = link_open(cli->socket, error);
    g_autoptr(json_t) selected = link ? select_jobs(link, jobs, glob, error) : NULL;
    if (!selected)
        return false;
    g_autofree const char **ids = json_keys(selected);
    size_t last = json_object_size(selected) - 1;
    int64_t sweep = json_get_int(json_object_get(selected, ids[last]), "parent");
    if (!is_ginkgo && last && sweep &&
        sweep == json_get_int(json_object_get(selected, ids[last - 1]), "parent"))
        return fail(error, ERROR_INPUT,
                    "Bencher's format holds one job, and job %" PRId64
                    " is a sweep: name one of the sweep's members",
                    sweep);
    if (!is_ginkgo)
        return export_bencher(link, ids[last], cli->args[0], error);
    g_autoptr(Publisher) publisher = publisher_new(cli->args[0], hardware, executor);
    return export_ginkgo(link, publisher, selected, jobs != NULL, error);
}
