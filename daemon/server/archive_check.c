#include "daemon/server/archive_check.h"

#include <fcntl.h>
#include <inttypes.h>

#include "daemon/analysis/report.h"
#include "daemon/store/unpacking.h"
#include "schema/util/fs.h"

typedef struct {
    Store *scratch;
    const char *files_dir;
    Unpacking *entry;   /* NULL between entries, and once one has a fault */
    GError *fault;      /* of the current entry */
    GPtrArray *folders; /* that it has made */
    GPtrArray *outcomes;
} Check;

static bool add_file(Check *check, const json_t *line, GError **error)
{
    int64_t job = unpacking_current_job(check->entry);
    const char *name = json_get_text(line, "name"), *data = json_get_text(line, "data");
    if (!job || !name || !data)
        return fail(error, ERROR_INPUT, "a file line needs a job before it, a \"name\" and \"data\"");
    if (!g_strv_contains(archive_files, name))
        return true;
    g_autofree char *dir = g_strdup_printf("%s/%" PRId64, check->files_dir, job);
    g_autofree char *path = g_build_filename(dir, name, NULL);
    if (texts_add_once(check->folders, dir) && !fs_make_dir(dir, error))
        return false;
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(data, &size);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return (fd >= 0 && fs_write_all(fd, bytes, size)) || fail_errno(error, "write", path);
}

static bool add_line(Check *check, const GString *text, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) line = json_loadb(text->str, text->len, 0, &problem);
    if (!line)
        return fail(error, ERROR_INPUT, "a line is not JSON: %s", problem.text);
    if (streq(json_get_text(line, "type"), "file"))
        return add_file(check, line, error);
    return unpacking_add(check->entry, line, error);
}

/* A job whose report cannot be made would also break what reads across jobs, such as the site. */
static bool check_report(Store *scratch, int64_t job, GError **error)
{
    enum { PART_BYTES = 256 << 10 };
    g_autoptr(GError) problem = NULL;
    g_autoptr(ReportWriter) writer = report_writer_for_job(scratch, job, false, &problem);
    g_autoptr(GString) text = g_string_new(NULL);
    while (!problem && !report_writer_has_ended(writer))
        report_writer_write(writer, g_string_truncate(text, 0), PART_BYTES, &problem);
    return !problem || fail(error, ERROR_INPUT, "its report cannot be read: %s", problem->message);
}

/* The ids of an entry that is forgotten are given out again. */
static void drop_entry(Check *check)
{
    g_clear_pointer(&check->entry, unpacking_free);
    EACH(const char, dir, check->folders)
        fs_remove(dir, NULL);
    g_ptr_array_set_size(check->folders, 0);
}

static void end_entry(Check *check)
{
    EntryOutcome *outcome = entry_outcome_new();
    g_ptr_array_add(check->outcomes, outcome);
    if (check->entry)
        outcome->job = unpacking_finish(check->entry, &check->fault);
    if (outcome->job && check_report(check->scratch, outcome->job, &check->fault))
        g_ptr_array_set_size(check->folders, 0);
    if (check->fault)
        outcome->error = g_utf8_make_valid(check->fault->message, -1);
    drop_entry(check);
}

/* Fails only for what is not the archive's fault, such as a full disk. */
static bool take_step(Check *check, const ArchiveStep *step, GError **error)
{
    if (step->event == ARCHIVE_CONTENT) {
        if (check->entry && !add_line(check, step->line, &check->fault))
            drop_entry(check);
    } else if (step->event == ARCHIVE_END) {
        end_entry(check);
    } else {
        drop_entry(check);
        g_clear_error(&check->fault);
        if (step->event == ARCHIVE_BEGIN)
            check->entry = unpacking_new(check->scratch, step->entry, &check->fault);
    }
    return !check->fault || check->fault->code == ERROR_INPUT ||
           fail(error, ERROR_FAILED, "%s", check->fault->message);
}

GPtrArray *archive_check(const char *path, const char *scratch, const char *files_dir, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_null(error, ERROR_INPUT, "no archive has been uploaded");
    g_autoptr(Store) store = unpacking_open_scratch(scratch, error);
    if (!store)
        return NULL;
    g_autoptr(ArchiveReader) reader = archive_reader_new("the upload", fd, NULL);
    g_autoptr(GPtrArray) folders = texts_new();
    g_autoptr(GPtrArray) outcomes = records_new(entry_outcome_type());
    Check check = { store, files_dir, .folders = folders, .outcomes = outcomes };
    ArchiveStep step;
    bool read;
    do
        read = archive_read(reader, &step, error) && take_step(&check, &step, error);
    while (read && step.event != ARCHIVE_FINISHED);
    drop_entry(&check);
    g_clear_error(&check.fault);
    return read ? g_steal_pointer(&outcomes) : NULL;
}
