#include "client/lib/artifacts.h"

#include <fcntl.h>
#include <inttypes.h>

#include "client/lib/fetch.h"
#include "client/lib/groups.h"
#include "client/lib/timeline.h"
#include "client/render/cases.h"
#include "client/render/report.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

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

/* One part of a path. GitHub uploads none of a folder's files if one has such a character in its name. A long
 * name keeps its two ends, around a hash of the whole. */
static char *as_file_name(const char *name)
{
    enum { END_BYTES = 100 };
    g_autoptr(GString) safe = g_string_new(NULL);
    for (const char *c = name; *c; c++) {
        if (g_ascii_iscntrl(*c) || strchr("\":<>|*?\\", *c))
            g_string_append_printf(safe, "%%%02X", (guchar)*c);
        else
            g_string_append_c(safe, *c);
    }
    if (safe->len <= NAME_MAX)
        return g_strdup(safe->str);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    const char *cut = g_utf8_prev_char(safe->str + END_BYTES);
    return g_strdup_printf("%.*s~%.16s~%s", (int)(cut - safe->str), safe->str, hash,
                           g_utf8_prev_char(safe->str + safe->len - END_BYTES));
}

/* Follows no link below `dir`. On failure, errno says why. */
static int create_beneath(const char *dir, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char **part = parts; *part && fd >= 0; part++) {
        g_autofree char *name = as_file_name(**part ? *part : ".");
        int parent = fd, flags = part[1] ? O_PATH | O_DIRECTORY : O_WRONLY | O_CREAT | O_TRUNC;
        bool placed = !part[1] || mkdirat(parent, name, 0777) == 0 || errno == EEXIST;
        fd = placed ? openat(parent, name, flags | O_NOFOLLOW | O_CLOEXEC, 0666) : -1;
        int cause = errno;
        close(parent);
        errno = cause;
    }
    return fd;
}

/* `path` is made of what as_path() gives. A file that cannot have its name costs only itself. */
static bool save_named(const char *dir, const char *path, const void *data, size_t size, GError **error)
{
    g_auto(Fd) fd = create_beneath(dir, path);
    if (fd >= 0 && fs_write_all(fd, data, size))
        return true;
    int cause = errno;
    g_autofree char *shown = text_printable(path, false);
    if (cause != ENOTDIR && cause != EISDIR && cause != ELOOP && cause != ENAMETOOLONG)
        return fail(error, ERROR_FAILED, "cannot write %s/%s: %s", dir, shown, g_strerror(cause));
    cli_say("warning: %s was not saved: %s", shown, g_strerror(cause));
    return true;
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
    g_autoptr(Table) table = cases_table(&part, SIZE_MAX, true);
    g_autofree char *counts = cases_summary(summary);
    g_autofree char *name = as_path(target->key);
    g_autofree char *path = g_strdup_printf("targets/%s.md", name);
    g_autofree char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    table_print(table, memory, true);
    fprintf(memory, "\n%s\n", counts);
    fclose(memory);
    return save_named(dir, path, text, size, error);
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

static char *place_output(const json_t *record)
{
    g_autofree char *variant = as_path(json_get_text_or(record, "variant", ""));
    g_autofree char *suite = as_path(json_get_text_or(record, "suite", ""));
    g_autofree char *file = as_path(json_get_text_or(record, "file", ""));
    return g_build_filename("outputs", variant, suite, file, NULL);
}

/* Always in a folder, where it cannot take the place of a report. */
static char *place_artifact(const json_t *record)
{
    g_autofree char *path = as_path(json_get_text_or(record, "path", ""));
    return g_strconcat(strchr(path, '/') && *path != '.' ? "" : "other/", path, NULL);
}

/* Where the files go that the daemon gives for a request, as JSON lines. */
typedef struct {
    const char *op;
    char *(*place)(const json_t *record);
} FileKind;

static const FileKind file_kinds[] = { { "outputs", place_output }, { "artifacts", place_artifact } };

static bool save_record(const FileKind *kind, const char *line, const char *dir, GError **error)
{
    g_autoptr(json_t) record = json_loads(line, 0, NULL);
    if (!record) /* a job that was killed may have half a line */
        return true;
    g_autofree char *path = kind->place(record);
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(json_get_text_or(record, "data", ""), &size);
    return save_named(dir, path, bytes, size, error);
}

static bool save_kind(Link *link, const FileKind *kind, const char *job, const char *dir, GError **error)
{
    FILE *records = tmpfile();
    if (!records)
        return fail_errno(error, "create", "a temporary file");
    bool saved = fetch_file(link, kind->op, job, records, error);
    if (saved && ferror(records))
        saved = fail_errno(error, "write", "a temporary file");
    if (saved && ftell(records) > 0 && g_mkdir_with_parents(dir, 0777) < 0)
        saved = fail_errno(error, "create", dir);
    rewind(records);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; saved && getline(&line, &capacity, records) > 0;)
        saved = save_record(kind, line, dir, error);
    fclose(records);
    return saved;
}

static bool save_files(Link *link, const Report *report, const char *dir, GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, report->job);
    for (size_t i = 0; i < G_N_ELEMENTS(file_kinds); i++)
        if (!save_kind(link, &file_kinds[i], job, dir, error))
            return false;
    EACH(const Report, member, report->jobs) {
        g_autofree char *own = g_strdup_printf("%s/job-%" PRId64, dir, member->job);
        if (!save_files(link, member, own, error))
            return false;
    }
    return true;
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
           save_files(link, report, dir, error) && timeline_save(link, job, dir, error);
}

bool artifacts_save_report(Link *link, const char *job, const char *dir, GError **error)
{
    g_autoptr(Report) report = save_json(link, job, false, dir, error);
    return report &&
           save_rendered(report, (ReportStyle){ .format = FORMAT_MARKDOWN }, dir, "report.md", error);
}
