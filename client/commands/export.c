/* matrixctl export. */
#include <inttypes.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/exchange/archive_export.h"
#include "client/exchange/publish.h"
#include "client/lib/link.h"
#include "schema/util/text.h"

/* Appends a sweep's members, newest first, and then the job itself. Takes `job`, an id or a name. */
static bool add_job(Link *link, json_t *job, GPtrArray *statuses, GError **error)
{
    g_autoptr(JobStatus) status = link_ask_record(link, json_pack("{ss so}", "op", "status", "job", job),
                                                  "status", job_status_type(), error);
    if (!status)
        return false;
    /* Members follow their sweep. */
    for (int64_t member = status->members; member > 0; member--)
        if (!add_job(link, json_integer(status->job + member), statuses, error))
            return false;
    g_ptr_array_add(statuses, g_steal_pointer(&status));
    return true;
}

/* The statuses of those jobs, or of all, from the last to the first. */
static GPtrArray *list_jobs(Link *link, char **jobs, GError **error)
{
    if (!jobs) {
        g_autoptr(json_t) reply = link_ask(link, json_pack("{ss si}", "op", "status", "limit", 0), error);
        return records_from_json(job_status_type(), json_object_get(reply, "jobs"), error);
    }
    g_autoptr(GPtrArray) statuses = records_new(job_status_type());
    for (guint i = g_strv_length(jobs); i > 0; i--)
        if (!add_job(link, json_text(jobs[i - 1]), statuses, error))
            return NULL;
    return g_steal_pointer(&statuses);
}

/* The finished jobs that were asked for. */
typedef struct {
    GPtrArray *statuses; /* oldest first */
    GHashTable *ids;
} Selection;

static bool select_jobs(Selection *selection, Link *link, char **jobs, const char *glob, GError **error)
{
    g_autoptr(GPtrArray) listed = list_jobs(link, jobs, error);
    if (!listed)
        return false;
    while (listed->len) {
        g_autoptr(JobStatus) status = g_ptr_array_steal_index(listed, listed->len - 1);
        bool named = glob ? name_is_selected(glob, status->name)
                          : jobs || !g_str_has_prefix(status->name, BISECT_PREFIX);
        if (!named || (status->backfill && !jobs) || status->state != JOB_DONE || status->members ||
            g_hash_table_contains(selection->ids, &status->job))
            continue;
        g_hash_table_add(selection->ids, &status->job);
        g_ptr_array_add(selection->statuses, g_steal_pointer(&status));
    }
    if (selection->statuses->len == 0)
        return fail(error, ERROR_INPUT, "there is nothing to export: no such job is done");
    return true;
}

static Report *fetch_report(Link *link, int64_t job, GError **error)
{
    return link_ask_record(link, json_pack("{ss sI}", "op", "report", "job", (json_int_t)job), "report",
                           report_type(), error);
}

static bool export_document(Link *link, Publisher *publisher, const StoredDocument *document, GError **error)
{
    if (document->role == ROLE_IMPORTED)
        return publisher_add_document(publisher, document, NULL, error);
    g_autoptr(Report) report = fetch_report(link, document->job, error);
    return report && publisher_add_document(publisher, document, report, error);
}

/* Adds to `exported` the ids of the selected jobs that have documents. */
static bool export_documents(Link *link, Publisher *publisher, const Selection *selection,
                             GHashTable *exported, GError **error)
{
    const JobStatus *first = selection->statuses->pdata[0];
    for (int64_t after = 0;;) {
        json_t *request = json_pack("{ss sI}", "op", "documents", "after", (json_int_t)after);
        if (selection->statuses->len == 1)
            json_set_int(request, "job", first->job);
        g_autoptr(json_t) reply = link_ask(link, request, error);
        g_autoptr(GPtrArray) documents =
            records_from_json(stored_document_type(), json_object_get(reply, "documents"), error);
        if (!documents || documents->len == 0)
            return documents != NULL;
        EACH(const StoredDocument, document, documents) {
            after = document->id;
            int64_t *id = g_hash_table_lookup(selection->ids, &document->job);
            if (!id)
                continue;
            g_hash_table_add(exported, id);
            if (!export_document(link, publisher, document, error))
                return false;
        }
    }
}

/* Of the jobs without documents, only the latest of each name and device is written, unless `every_job`. */
static bool export_ginkgo(Link *link, Publisher *publisher, const Selection *selection, bool every_job,
                          GError **error)
{
    g_autoptr(GHashTable) exported = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (!export_documents(link, publisher, selection, exported, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) latest = g_ptr_array_new();
    for (guint i = selection->statuses->len; i > 0; i--) {
        JobStatus *status = selection->statuses->pdata[i - 1];
        if (g_hash_table_contains(exported, &status->job))
            continue;
        bool is_latest = g_hash_table_add(seen, g_strjoin("\n", status->name, status->device, NULL));
        if (is_latest || every_job)
            g_ptr_array_insert(latest, 0, status);
    }
    EACH(const JobStatus, status, latest) {
        g_autoptr(Report) report = fetch_report(link, status->job, error);
        if (!report || !publisher_add_report(publisher, report, error))
            return false;
    }
    return publisher_finish(publisher, error);
}

static void add_measure(json_t *benchmark, const Reading *reading, const char *main_metric)
{
    const char *metric = reading->name, *slash = strrchr(metric, '/'), *member = "value";
    g_autofree char *measure = NULL;
    if (streq(slash, "/lower_value") || streq(slash, "/upper_value")) {
        measure = g_strndup(metric, (size_t)(slash - metric));
        member = slash + 1;
    } else if (streq(metric, main_metric) && streq(reading_unit(reading), "ns")) {
        measure = g_strdup("latency");
    } else {
        measure = g_utf8_substring(metric, 0, MIN(g_utf8_strlen(metric, -1), 64));
    }
    json_object_set_new(json_ensure_object(benchmark, measure), member, json_real(reading->value));
}

static bool export_bencher(Link *link, const GPtrArray *statuses, const char *path, GError **error)
{
    const JobStatus *last = statuses->pdata[statuses->len - 1];
    const JobStatus *previous = statuses->len > 1 ? statuses->pdata[statuses->len - 2] : NULL;
    if (last->parent && previous && previous->parent == last->parent)
        return fail(error, ERROR_INPUT,
                    "Bencher's format holds one job, and job %" PRId64
                    " is a sweep: name one of the sweep's members",
                    last->parent);
    g_autoptr(Report) report = fetch_report(link, last->job, error);
    if (!report)
        return false;
    g_autoptr(json_t) benchmarks = json_object();
    bool several = report_has_several_gated(report);
    EACH(const ReportRow, row, report->cases) {
        g_autoptr(json_t) benchmark = json_object();
        g_autofree char *name = g_strjoin("/", row->name, several ? row->variant : NULL, NULL);
        EACH(const Reading, reading, row->readings)
            if (!isnan(reading->value))
                add_measure(benchmark, reading, report->settings->measure->metric);
        if (json_object_size(benchmark))
            json_object_set(benchmarks, name, benchmark);
    }
    if (json_object_size(benchmarks) == 0)
        return fail(error, ERROR_INPUT, "there is nothing to export: job %" PRId64 " measured nothing",
                    last->job);
    bool to_file = path && !streq(path, "-");
    FILE *out = to_file ? fopen(path, "we") : stdout;
    if (!out)
        return fail_errno(error, "write", path);
    cli_print_json(out, benchmarks, FORMAT_JSON);
    if (to_file && fclose(out) != 0)
        return fail_errno(error, "write", path);
    return true;
}

bool command_export(Cli *cli, GError **error)
{
    static const char *const layouts[] = { "archive", "ginkgo", "bencher", NULL };
    GStrv jobs = NULL;
    const char *layout = NULL, *glob = NULL, *hardware = NULL, *executor = NULL, *since = NULL;
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("layout", &layout, "archive, ginkgo, or bencher for one job in the Bencher Metric Format",
                    "LAYOUT"),
        LIST_OPTION("job", &jobs, "Only this job; repeatable, except for bencher", "JOB"),
        TEXT_OPTION("name", &glob, "Only jobs with this name", "GLOB"),
        TEXT_OPTION("since", &since,
                    "For an archive: only jobs that have ended or changed since this date, UTC time or age",
                    "TIME"),
        TEXT_OPTION("hardware", &hardware, "The first folder under data/, instead of the device's model",
                    "NAME"),
        TEXT_OPTION("executor", &executor, "The second, instead of cuda or reference", "NAME"));
    if (!cli_read(cli, options, 0, 1, error))
        return false;
    if (layout && cli_choose("layout", "layout", layout, layouts, error) < 0)
        return false;
    bool is_ginkgo = streq(layout, "ginkgo");
    if (!layout || (!streq(layout, "bencher") && !cli->args[0]))
        return fail(error, ERROR_INPUT, "usage: matrixctl export %s", cli->command->arguments);
    if (streq(layout, "archive")) {
        IdentityChoice choice = { jobs, glob, NO_INT };
        if (hardware || executor)
            return fail(error, ERROR_INPUT, "--%s is for --layout ginkgo",
                        hardware ? "hardware" : "executor");
        return cli_read_time("since", since, &choice.since, error) && cli_connect(cli, error) &&
               archive_export(cli->link, &choice, cli->args[0], error);
    }
    if (since)
        return fail(error, ERROR_INPUT, "--since is for --layout archive");
    if (!is_ginkgo && jobs && jobs[1])
        return fail(error, ERROR_INPUT, "--job: Bencher's format holds one job");

    g_autoptr(GPtrArray) statuses = records_new(job_status_type());
    g_autoptr(GHashTable) ids = g_hash_table_new(g_int64_hash, g_int64_equal);
    Selection selection = { statuses, ids };
    if (!cli_connect(cli, error) || !select_jobs(&selection, cli->link, jobs, glob, error))
        return false;
    if (!is_ginkgo)
        return export_bencher(cli->link, statuses, cli->args[0], error);
    g_autoptr(Publisher) publisher = publisher_new(cli->args[0], hardware, executor);
    return export_ginkgo(cli->link, publisher, &selection, jobs != NULL, error);
}
