#include "client/lib/artifacts.h"

#include "client/lib/fetch.h"
#include "client/lib/groups.h"
#include "client/lib/timeline.h"
#include "client/render/cases.h"
#include "client/render/report.h"
#include "schema/util/fs.h"

/* Names come from the measured project, so one that would lead out of the folder is escaped. */
static char *as_path(const char *name)
{
    if (fs_is_confined(name))
        return g_strdup(name);
    g_autoptr(GString) safe = g_string_new(name);
    g_string_replace(safe, "/", "%2F", 0);
    g_string_replace(safe, ".", "%2E", 0);
    return g_strdup(safe->str);
}

static FILE *create(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) < 0)
        return fail_null(error, ERROR_FAILED, "cannot create %s: %s", parent, g_strerror(errno));
    FILE *out = fopen(path, "we");
    if (!out)
        fail_errno(error, "write", path);
    return out;
}

static bool finish(FILE *out, const char *path, GError **error)
{
    bool written = !ferror(out);
    if (fclose(out) != 0 || !written)
        return fail_errno(error, "write", path);
    return true;
}

/* Saves report.json as the daemon sent it, and returns its record. */
static Report *save_json(Link *link, const char *job, bool with_samples, const char *dir, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, fetch_report_request(job, with_samples), error);
    if (!reply)
        return NULL;
    g_autofree char *path = g_build_filename(dir, "report.json", NULL);
    FILE *out = create(path, error);
    if (!out)
        return NULL;
    const json_t *sent = json_object_get(reply, "report");
    cli_print_json(out, sent, FORMAT_JSON);
    return finish(out, path, error) ? report_from_json(sent, error) : NULL;
}

static bool save_rendered(const Report *report, ReportStyle style, const char *dir, const char *name,
                          GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    FILE *out = create(path, error);
    if (!out)
        return false;
    render_report(out, report, &style);
    return finish(out, path, error);
}

static bool save_log(Link *link, const char *job, const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, "job.log", NULL);
    FILE *out = create(path, error);
    if (!out)
        return false;
    bool fetched = fetch_logs(link, job, out, false, error);
    bool written = finish(out, path, fetched ? error : NULL);
    return fetched && written;
}

static bool save_target(const Report *report, const Group *target, const char *dir, GError **error)
{
    Report part = *report;
    part.cases = target->items;
    g_autoptr(ReportSummary) summary = report_summary_new();
    EACH(const ReportRow, row, part.cases)
        report_summary_add(summary, report_row_result(row));
    g_autoptr(Table) table = cases_table(&part, SIZE_MAX);
    g_autofree char *counts = cases_summary(summary);
    g_autofree char *name = as_path(target->key);
    g_autofree char *path = g_strdup_printf("%s/targets/%s.md", dir, name);
    FILE *out = create(path, error);
    if (!out)
        return false;
    table_print(table, out, true);
    fprintf(out, "\n%s\n", counts);
    return finish(out, path, error);
}

static bool save_targets(const Report *report, const char *dir, GError **error)
{
    g_autoptr(Groups) targets = groups_new();
    EACH(const ReportRow, row, report->cases)
        if (row->target)
            groups_add(targets, row->target, row);
    EACH(const Group, target, targets->list)
        if (!save_target(report, target, dir, error))
            return false;
    return true;
}

static bool save_output(const json_t *record, const char *dir, GError **error)
{
    g_autofree char *variant = as_path(json_get_text_or(record, "variant", ""));
    g_autofree char *suite = as_path(json_get_text_or(record, "suite", ""));
    g_autofree char *file = as_path(json_get_text_or(record, "file", ""));
    g_autofree char *path = g_build_filename(dir, "outputs", variant, suite, file, NULL);
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(json_get_text_or(record, "data", ""), &size);
    FILE *out = create(path, error);
    if (!out)
        return false;
    fwrite(bytes, 1, size, out);
    return finish(out, path, error);
}

static bool save_outputs(Link *link, const char *job, const char *dir, GError **error)
{
    FILE *records = tmpfile();
    if (!records)
        return fail_errno(error, "create", "a temporary file");
    bool saved = fetch_file(link, "outputs", job, records, error);
    if (saved && ferror(records))
        saved = fail_errno(error, "write", "a temporary file");
    rewind(records);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; saved && getline(&line, &capacity, records) > 0;) {
        g_autoptr(json_t) record = json_loads(line, 0, NULL);
        saved = !record || save_output(record, dir, error); /* a job that was killed may have half a line */
    }
    fclose(records);
    return saved;
}

bool artifacts_save(Link *link, const char *job, const char *dir, const char *columns, GError **error)
{
    g_autoptr(Report) report = save_json(link, job, true, dir, error);
    if (!report)
        return false;
    return save_rendered(report, (ReportStyle){ FORMAT_MARKDOWN, true, columns }, dir, "report.md", error) &&
           save_rendered(report, (ReportStyle){ FORMAT_HTML, true, columns }, dir, "report.html", error) &&
           save_rendered(report, (ReportStyle){ FORMAT_CSV, true, columns }, dir, "report.csv", error) &&
           save_log(link, job, dir, error) && save_targets(report, dir, error) &&
           save_outputs(link, job, dir, error) && timeline_save(link, job, dir, error);
}

bool artifacts_save_report(Link *link, const char *job, const char *dir, GError **error)
{
    g_autoptr(Report) report = save_json(link, job, false, dir, error);
    return report &&
           save_rendered(report, (ReportStyle){ .format = FORMAT_MARKDOWN }, dir, "report.md", error);
}
