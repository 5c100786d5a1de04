/* matrixctl import. Each file but an archive is read whole before any of it is sent, and the next are read
 * while the daemon stores it. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "client/commands/commands.h"
#include "client/exchange/archive_import.h"
#include "client/exchange/layout.h"
#include "client/exchange/places.h"
#include "client/lib/link.h"
#include "schema/formats/asv_folder.h"
#include "schema/formats/load.h"
#include "schema/record.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { REQUEST_BYTES = 128 << 10 };

/* The reply for a part. */
#define RECEIPT(X) X(INT, job) X(BOOL, is_new, .key = "new") X(BOOL, updated, .sparse = true)
DECLARE_RECORD(Receipt, receipt, RECEIPT)

typedef struct {
    Link *link;
    Origin origin;
    FormatOptions options;
    Layout *layout;
    Places *places;
    AsvFolder asv_folder;
    ArchiveImport *archives; /* from the first one on */
    char *complaint;         /* the latest */
    GPtrArray *paths;
    GHashTable *named; /* the paths that were given one by one */
    GString *request;  /* being filled */
    bool awaited;      /* a reply is due */
    GPtrArray *jobs;   /* a Receipt for each, which is new if any part was */
    GHashTable *by_id;
    size_t files, cases, empty, bad;
    size_t faults; /* in archives */
    int64_t shown_ns;
} Import;

static void import_clear(Import *import)
{
    layout_free(import->layout);
    places_free(import->places);
    asv_folder_clear(&import->asv_folder);
    archive_import_free(import->archives);
    g_free(import->complaint);
    g_hash_table_unref(import->named);
    g_ptr_array_unref(import->paths);
    g_string_free(import->request, true);
    g_ptr_array_unref(import->jobs);
    g_hash_table_unref(import->by_id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

static bool is_live(void)
{
    return isatty(STDERR_FILENO) && !streq(g_getenv("TERM"), "dumb");
}

static void clear_progress(void)
{
    if (is_live())
        fputs("\r\033[K", stderr);
}

static void show_progress(Import *import, guint done)
{
    enum { WIDTH = 30 };
    if (monotonic_ns() - import->shown_ns < (is_live() ? 100 * MILLISECOND_NS : 5 * SECOND_NS))
        return;
    import->shown_ns = monotonic_ns();
    g_autofree char *bar = g_strnfill((size_t)WIDTH * done / import->paths->len, '#');
    clear_progress();
    fprintf(stderr, "[%-*s] %u of %u files%s", WIDTH, bar, done, import->paths->len, is_live() ? "" : "\n");
}

static void add_receipt(Import *import, const Receipt *receipt)
{
    Receipt *known = g_hash_table_lookup(import->by_id, &receipt->job);
    if (!known) {
        known = receipt_copy(receipt);
        g_ptr_array_add(import->jobs, known);
        g_hash_table_insert(import->by_id, &known->job, known);
    }
    known->is_new = known->is_new || receipt->is_new;
    known->updated = known->updated || receipt->updated;
}

static bool await_reply(Import *import, GError **error)
{
    if (!import->awaited)
        return true;
    import->awaited = false;
    g_autoptr(json_t) reply = link_receive(import->link, NULL, NULL, error);
    g_autoptr(GPtrArray) receipts = records_from_json(receipt_type(), json_object_get(reply, "parts"), error);
    if (!receipts)
        return false;
    EACH(const Receipt, receipt, receipts)
        add_receipt(import, receipt);
    return true;
}

static bool flush(Import *import, bool more, GError **error)
{
    g_autofree char *line = g_strdup_printf("{\"op\":\"import\",\"more\":%s,\"parts\":[%s]}\n",
                                            more ? "true" : "false", import->request->str);
    g_string_truncate(import->request, 0);
    if (!await_reply(import, error))
        return false;
    link_send_line(import->link, line, strlen(line));
    import->awaited = true;
    return more || await_reply(import, error);
}

static void report_unread(Import *import, const char *path, const GError *problem)
{
    bool is_named = g_hash_table_contains(import->named, path);
    bool empty = problem->domain == EMPTY_FILE_ERROR && !is_named;
    /* A shell's MACHINE/FILE pattern names these too. */
    if (problem->domain == COMPANION_FILE_ERROR && import->paths->len > 1)
        return;
    clear_progress();
    /* One broken benchmarks.json stops every file of its folder. */
    if (!streq(problem->message, import->complaint))
        cli_say("%s: %s", empty ? "warning" : "error", problem->message);
    set_text(&import->complaint, problem->message);
    if (empty)
        import->empty++;
    else
        import->bad++;
}

static void on_archived_job(void *data, const EntryOutcome *outcome, int64_t cases)
{
    Import *import = data;
    import->cases += (size_t)cases;
    add_receipt(import, &(Receipt){ outcome->job, outcome->is_new, outcome->updated });
}

static void on_archive_fault(void *data, const char *message)
{
    enum { SHOWN_FAULTS = 20 };
    Import *import = data;
    clear_progress();
    if (import->faults < SHOWN_FAULTS)
        cli_say("error: %s", message);
    import->faults++;
}

static bool import_archive(Import *import, const char *source, int fd, const GString *start, GError **error)
{
    if (import->origin.name || import->origin.revision || import->origin.device) {
        g_autofree char *message = g_strdup_printf(
            "%s is an archive, whose jobs keep their names, revisions and devices: leave out those options",
            source);
        on_archive_fault(import, message);
        return true;
    }
    if (import->request->len ? !flush(import, false, error) : !await_reply(import, error))
        return false;
    if (!import->archives)
        import->archives = archive_import_new(
            import->link, (ArchiveListener){ on_archived_job, on_archive_fault, import }, error);
    g_autoptr(ArchiveReader) reader = archive_reader_new(source, fd, start);
    import->files++;
    return import->archives && archive_import_read(import->archives, source, reader, error);
}

static bool import_file(Import *import, const char *path, GError **error)
{
    g_autoptr(GError) problem = NULL;
    const char *source = streq(path, "-") ? "/dev/stdin" : path;
    g_auto(Fd) fd =
        streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) start = fd >= 0 ? archive_read_signature(fd) : NULL;
    if (start && archive_recognise(start))
        return import_archive(import, source, fd, start, error);
    GString *text = load_rest(source, fd, start, &problem);
    if (text && archive_recognise(text)) {
        g_string_free(g_steal_pointer(&text), true);
        fail(&problem, ERROR_INPUT, "%s: the archive has been saved as UTF-16: convert it to UTF-8", source);
    }
    g_autoptr(ResultFile) file = formats_read_text(source, text, &import->options, &problem);
    if (!file) {
        report_unread(import, path, problem);
        return true;
    }
    struct stat status;
    Origin origin = import->origin;
    origin.time = stat(source, &status) == 0 && S_ISREG(status.st_mode) ? status.st_mtime : time(NULL);
    if (file->written)
        origin.time = file->written;
    g_autofree char *absolute = g_canonicalize_filename(source, NULL);
    const ResultRun *first = file->runs->pdata[0];
    if (first->is_dated_by_commit)
        origin.ordinal =
            places_find(import->places, origin.revision ? origin.revision : first->revision, absolute);
    if (file->document)
        layout_describe(import->layout, absolute, &origin);
    g_autoptr(GPtrArray) parts = parts_make(file, &origin);
    /* The last request is the one that waits for the disk, so it is never empty. */
    EACH(const char, part, parts) {
        if (import->request->len >= REQUEST_BYTES && !flush(import, true, error))
            return false;
        g_string_append(g_string_append(import->request, import->request->len ? "," : ""), part);
    }
    import->files++;
    EACH(const ResultRun, run, file->runs)
        import->cases += run->cases->len;
    return true;
}

static int by_date(const void *a, const void *b, void *dates)
{
    const int64_t *x = g_hash_table_lookup(dates, *(char *const *)a),
                  *y = g_hash_table_lookup(dates, *(char *const *)b);
    return (*x > *y) - (*x < *y);
}

/* asv names its files by hash. In the order of their commits, the last job of a name is the latest, and the
 * daemon only appends to each series. Other files keep their order. */
static void sort_by_date(GPtrArray *paths)
{
    g_autoptr(GHashTable) dates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    EACH(char, path, paths)
        g_hash_table_insert(dates, path,
                            g_memdup2(&(int64_t){ asv_folder_peek_date(path) }, sizeof(int64_t)));
    g_ptr_array_sort_with_data(paths, by_date, dates);
}

static bool add_path(Import *import, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(import->paths, g_strdup(path));
        g_hash_table_add(import->named, (void *)path);
        return true;
    }
    g_autoptr(GPtrArray) names = fs_list(path, "", error);
    if (!names)
        return false;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    EACH(const char, name, names) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_autofree char *absolute = g_canonicalize_filename(file, NULL);
        if ((g_str_has_suffix(file, ".json") || g_str_has_suffix(file, ".jsonl") ||
             g_str_has_suffix(file, ".xml")) &&
            !layout_is_derived(absolute) && !asv_folder_is_aside(absolute))
            g_ptr_array_add(files, g_steal_pointer(&file));
    }
    if (files->len == 0)
        return fail(error, ERROR_INPUT, "%s has no .json, .jsonl or .xml files: name any others one by one",
                    path);
    sort_by_date(files);
    g_ptr_array_extend_and_steal(import->paths, g_steal_pointer(&files));
    return true;
}

static void print_outcome(const Import *import, Format format)
{
    g_autoptr(json_t) jobs = records_to_json(receipt_type(), import->jobs);
    size_t known = 0, updated = 0;
    EACH(const Receipt, receipt, import->jobs) {
        known += !receipt->is_new;
        updated += !receipt->is_new && receipt->updated;
        if (format == FORMAT_JSONL)
            cli_print_json(stdout, json_array_get(jobs, receipt_index), format);
        else if (format != FORMAT_JSON)
            printf("%" PRId64 "\n", receipt->job);
    }
    if (format == FORMAT_JSON)
        cli_print_json(stdout, jobs, format);
    size_t count = import->jobs->len;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%zu case%s from %zu file%s, in %zu job%s", import->cases,
                    plural((int64_t)import->cases), import->files, plural((int64_t)import->files), count,
                    plural((int64_t)count));
    if (updated)
        g_string_append_printf(text, " (%zu already stored, %zu of them updated)", known, updated);
    else if (known)
        g_string_append_printf(text, " (%zu already stored)", known);
    if (import->faults)
        g_string_append_printf(text, "; errors in archives: %zu", import->faults);
    if (import->empty || import->bad)
        g_string_append_printf(text, "; files left out: %zu empty, %zu bad", import->empty, import->bad);
    if (import->paths->len > 1 || count || import->archives)
        cli_say("%s", text->str);
    if (import->archives && import->faults)
        cli_say("note: a job is stored whole or not at all, and importing again adds only those that are "
                "missing");
    guint unplaced = places_count_unknown(import->places);
    if (unplaced > 1)
        cli_say("note: %u commits are in no repository here, so only their authors' dates order them\n"
                "hint: to order them by ancestry, import again from inside a checkout of the project",
                unplaced);
}

bool command_import(Cli *cli, GError **error)
{
    const char *name = NULL, *revision = NULL, *device = NULL, *unit = NULL;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("name", &name, "Keep the history under this name", "NAME"),
                TEXT_OPTION("revision", &revision, "The commit that was measured", "REVISION"),
                TEXT_OPTION("device", &device, "The device's model", "DEVICE"),
                TEXT_OPTION("ginkgo-unit", &unit,
                            "The unit of Ginkgo's times, ns or s, instead of inferring it", "UNIT"));
    if (!cli_read(cli, options, 1, G_MAXUINT, error))
        return false;
    if (unit && !streq(unit, "ns") && !streq(unit, "s"))
        return fail(error, ERROR_INPUT, "--ginkgo-unit: expected ns or s, found \"%s\"", unit);
    if (name && !name[strspn(name, G_CSET_DIGITS)])
        return fail(error, ERROR_INPUT, "--name: digits alone would read as a job's id");
    g_auto(Import) import = {
        .origin = { .name = name, .revision = revision, .device = device },
        .layout = layout_new(),
        .places = places_new(),
        .paths = g_ptr_array_new_with_free_func(g_free),
        .named = g_hash_table_new(g_str_hash, g_str_equal),
        .request = g_string_new(NULL),
        .jobs = records_new(receipt_type()),
        .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .shown_ns = monotonic_ns(),
    };
    import.options.asv_folder = &import.asv_folder;
    if (unit)
        import.options.ginkgo_unit_ns = streq(unit, "s") ? 1e9 : 1;
    for (char **path = cli->args; *path; path++)
        if (!add_path(&import, *path, error))
            return false;
    bool sent = cli_connect(cli, error);
    import.link = cli->link;
    for (guint i = 0; sent && i < import.paths->len; i++) {
        sent = import_file(&import, import.paths->pdata[i], error);
        show_progress(&import, i + 1);
    }
    sent = sent && flush(&import, false, error);
    clear_progress();
    if (sent)
        print_outcome(&import, cli->format);
    else if (import.archives)
        cli_say("note: the import stopped after %u job%s; each job is stored whole or not at all, so import "
                "again",
                import.jobs->len, plural(import.jobs->len));
    cli->status = import.bad || import.faults || !import.files ? ERROR_INPUT : EXIT_PASSED;
    return sent;
}
