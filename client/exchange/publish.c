#include "client/exchange/publish.h"

#include <math.h>

#include "client/exchange/layout.h"
#include "client/exchange/merge.h"
#include "client/lib/cli.h"
#include "schema/formats/decode.h"
#include "schema/formats/ginkgo.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* An entry of the metadata: one variant of a job. */
#define PUBLISHED_RUN(X)                                                                                     \
    X(INT, job)                                                                                              \
    X(TEXT, variant)                                                                                         \
    X(TEXT, name)                                                                                            \
    X(TEXT, revision)                                                                                        \
    X(TEXT, device)                                                                                          \
    X(TEXT, time)                                                                                            \
    X(JSON, environment, .sparse = true)                                                                     \
    X(TEXTS, files)
DECLARE_RECORD(PublishedRun, published_run, PUBLISHED_RUN)

struct Publisher {
    const char *dir, *hardware, *executor;
    GPtrArray *runs;
    GPtrArray *paths;    /* under data/, of the files that were written */
    GHashTable *writers; /* by path, the latest run that wrote it */
};

Publisher *publisher_new(const char *dir, const char *hardware, const char *executor)
{
    Publisher *publisher = g_new(Publisher, 1);
    *publisher = (Publisher){ dir,         hardware,
                              executor,    records_new(published_run_type()),
                              texts_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return publisher;
}

void publisher_free(Publisher *publisher)
{
    if (!publisher)
        return;
    g_ptr_array_unref(publisher->runs);
    g_ptr_array_unref(publisher->paths);
    g_hash_table_unref(publisher->writers);
    g_free(publisher);
}

/* Unlike the daemon's files, these are for others to read. */
static bool write_file(const char *dir, const char *name, const char *compact, GError **error)
{
    g_autofree char *indented = decode_indent(compact);
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) < 0)
        return fail_errno(error, "create", parent);
    return g_file_set_contents_full(
        path, indented, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, error);
}

/* One step of a path. */
static char *step(const char *name)
{
    char *safe =
        g_strcanon(g_strndup(*name ? name : "_", 200), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+=,", '_');
    *safe = *safe == '.' ? '_' : *safe;
    return safe;
}

/* A Ginkgo file keeps the records that the run has none for, whether this export wrote them or an earlier
 * one. */
static bool write_result(Publisher *publisher, PublishedRun *run, const char *path, const char *own,
                         GError **error)
{
    g_autofree char *name = g_build_filename("data", path, NULL);
    g_autofree char *whole = g_build_filename(publisher->dir, name, NULL);
    g_autofree char *present = fs_read_trimmed(whole);
    const PublishedRun *earlier = g_hash_table_lookup(publisher->writers, path);
    bool superseded = earlier && g_strcmp0(earlier->time, run->time) > 0;
    if (!earlier)
        texts_add(publisher->paths, path);
    if (!superseded)
        g_hash_table_insert(publisher->writers, g_strdup(path), run);
    if (!present || !*present)
        return write_file(publisher->dir, name, own, error);
    g_autoptr(GError) problem = NULL;
    g_autofree char *merged =
        superseded ? merge_files(present, own, &problem) : merge_files(own, present, &problem);
    if (problem)
        cli_say("warning: %s: the older results are left out: %s", whole, problem->message);
    if (superseded && !merged)
        return true;
    return write_file(publisher->dir, name, merged ? merged : own, error);
}

/* Returns the publisher's own copy of `run`, whose members are borrowed. A job's files come together as a
 * rule, so the search is from the end. */
static PublishedRun *note_run(Publisher *publisher, const PublishedRun *run)
{
    for (guint i = publisher->runs->len; i > 0; i--) {
        PublishedRun *known = publisher->runs->pdata[i - 1];
        if (known->job == run->job && streq(known->variant, run->variant))
            return known;
    }
    PublishedRun *copy = published_run_copy(run);
    g_ptr_array_add(publisher->runs, copy);
    return copy;
}

/* HARDWARE/EXECUTOR. A job with several results for a file has a folder for each. `report` may be NULL. */
static char *folder_of(const Publisher *publisher, const PublishedRun *run, const Report *report)
{
    const char *device = run->device ? run->device : "unknown";
    const char *usual = json_object_get(run->environment, "gpu") ? "cuda" : "reference";
    const char *suffix = report && report_has_several_gated(report) ? run->variant : NULL;
    g_autofree char *name = g_strjoin("-", publisher->hardware ? publisher->hardware : device, suffix, NULL);
    g_autofree char *hardware = step(name);
    g_autofree char *executor = step(publisher->executor ? publisher->executor : usual);
    return g_build_filename(hardware, executor, NULL);
}

static char *problem_path(const json_t *problem)
{
    if (json_object_get(problem, "blas"))
        return g_strdup("blas.json");
    const json_t *about = json_object_get(problem, "problem");
    g_autoptr(Case) id = ginkgo_case(problem, "", NULL, NULL);
    g_autofree char *axes = g_strndup(id->name + (*id->name != '\0'), MAX(strlen(id->name), 2) - 2);
    g_autofree char *group = step(json_get_text_or(about, "group", ""));
    g_autofree char *name = step(json_get_text_or(about, "name", axes));
    return json_get_text(about, "group") ? g_strdup_printf("SuiteSparse/%s/%s.json", group, name)
                                         : g_strdup_printf("Generated/%s.json", name);
}

/* NaN if it has none. */
static double main_time_ns(const Report *report, const ReportRow *row)
{
    const Reading *reading = report_row_reading(row, MAIN_METRIC);
    if (!reading)
        reading = report_row_reading(row, report->settings->measure->metric);
    return reading ? reading->value : NAN;
}

/* `rows` has a variant's, by case. */
static void use_medians(json_t *problem, const Report *report, GHashTable *rows, double unit_ns)
{
    for (const GinkgoSection *section = ginkgo_sections; section->key; section++) {
        const char *operation;
        json_t *record;
        json_object_foreach(json_object_get(problem, section->key), operation, record) {
            g_autoptr(Case) id = ginkgo_case(problem, section->benchmark, section->axis, operation);
            double time_ns = main_time_ns(report, g_hash_table_lookup(rows, id->name));
            if (!isnan(time_ns))
                json_object_set_new(ginkgo_timed_part(record), "time", json_real(time_ns / unit_ns));
        }
    }
}

/* `files` has the content of each, by its path in the run's folder. */
static bool write_files(Publisher *publisher, PublishedRun *run, const Report *report, json_t *files,
                        GError **error)
{
    g_autofree char *folder = folder_of(publisher, run, report);
    const char *name;
    json_t *problems;
    json_object_foreach(files, name, problems) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *text = decode_to_text(problems);
        if (!write_result(publisher, run, path, text, error))
            return false;
    }
    return true;
}

bool publisher_add_document(Publisher *publisher, const StoredDocument *document, const Report *report,
                            GError **error)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    const ReportVariant *variant = NULL;
    if (report) {
        variant = list_find(report->variants, document->variant);
        EACH(ReportRow, row, report->cases)
            if (streq(row->variant, document->variant))
                g_hash_table_insert(rows, row->name, row);
        /* It is only what others were compared with. */
        if (g_hash_table_size(rows) == 0)
            return true;
    }
    PublishedRun *run =
        note_run(publisher, &(PublishedRun){ document->job, document->variant, document->job_name,
                                             document->revision, document->device, document->time,
                                             .environment = variant ? variant->environment : NULL });
    g_auto(GStrv) steps = g_strsplit(document->name, "/", 3);
    if (!report && fs_is_confined(document->name) && g_strv_length(steps) == 3) {
        g_autofree char *hardware = publisher->hardware ? step(publisher->hardware) : g_strdup(steps[0]);
        g_autofree char *executor = publisher->executor ? step(publisher->executor) : g_strdup(steps[1]);
        g_autofree char *path = g_build_filename(hardware, executor, steps[2], NULL);
        return write_result(publisher, run, path, document->text, error);
    }

    g_autofree char *text = g_strdup(document->text);
    g_autoptr(json_t) problems = decode_json("a stored result file", 1, text, strlen(text), error);
    g_autoptr(json_t) files = json_object();
    double unit_ns = ginkgo_infer_unit_ns(problems);
    json_t *problem;
    size_t index;
    json_array_foreach(problems, index, problem) {
        g_autofree char *path = problem_path(problem);
        if (report)
            use_medians(problem, report, rows, unit_ns);
        json_array_append(json_ensure_array(files, path), problem);
    }
    return problems && write_files(publisher, run, report, files, error);
}

static json_t *describe_row(const ReportRow *row, double time_ns)
{
    json_t *about = json_pack("{ss ss}", "group", row->benchmark, "name", row->name);
    EACH(const Pair, axis, row->axes)
        if (!json_object_get(about, axis->name))
            json_set_text(about, axis->name, axis->text);
    const char *why = row->detail ? row->detail : parity_names[row->parity];
    json_t *record = isnan(time_ns) ? json_pack("{sb ss}", "completed", false, "error", why)
                                    : json_pack("{sb sf sI}", "completed", true, "time", time_ns / 1e9,
                                                "repetitions", (json_int_t)row->rounds);
    return json_pack("{so s{so}}", "problem", about, "results", row->variant, record);
}

bool publisher_add_report(Publisher *publisher, const Report *report, GError **error)
{
    g_autofree char *job_folder = step(report->name);
    EACH(const ReportVariant, variant, report->variants) {
        g_autoptr(json_t) files = json_object();
        EACH(const ReportRow, row, report->cases) {
            g_autofree char *benchmark = step(row->benchmark);
            g_autofree char *path = g_strdup_printf("%s/%s.json", job_folder, benchmark);
            if (streq(row->variant, variant->name))
                json_array_append_new(json_ensure_array(files, path),
                                      describe_row(row, main_time_ns(report, row)));
        }
        PublishedRun *run =
            note_run(publisher, &(PublishedRun){ report->job, variant->name, report->name, variant->revision,
                                                 variant->device, report->finished,
                                                 .environment = variant->environment });
        if (!write_files(publisher, run, report, files, error))
            return false;
    }
    return true;
}

/* Entries for files that this export did not write stay as they are. */
static bool write_index(const Publisher *publisher, GError **error)
{
    g_autofree char *data = g_build_filename(publisher->dir, "data", NULL);
    g_autofree char *path = g_build_filename(data, LAYOUT_INDEX, NULL);
    g_autoptr(json_t) index =
        g_file_test(path, G_FILE_TEST_EXISTS) ? json_read_file(path, error) : json_array();
    if (!index)
        return false;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(index); i++)
        g_hash_table_add(listed, (void *)json_get_text_or(json_array_get(index, i), "file", ""));
    EACH(const char, file, publisher->paths) {
        if (g_hash_table_contains(listed, file))
            continue;
        g_auto(GStrv) steps = g_strsplit(file, "/", 4);
        g_autofree char *rest = g_strjoinv(" ", steps + 2);
        json_array_append_new(
            index,
            json_pack("{so ss}", "name", json_sprintf("%s(%s) %s", steps[0], steps[1], rest), "file", file));
    }
    g_autofree char *text = json_to_line(index);
    return write_file(data, LAYOUT_INDEX, text, error);
}

static bool write_metadata(const Publisher *publisher, GError **error)
{
    g_autofree char *path = g_build_filename(publisher->dir, LAYOUT_METADATA, NULL);
    g_autoptr(json_t) before =
        g_file_test(path, G_FILE_TEST_EXISTS) ? json_read_file(path, error) : json_object();
    if (!before)
        return false;
    g_autoptr(json_t) runs = json_array();
    json_t *earlier;
    size_t index;
    json_array_foreach(json_object_get(before, "runs"), index, earlier) {
        json_t *files = json_object_get(earlier, "files");
        for (size_t i = json_array_size(files); i > 0; i--)
            if (json_text_at(files, i - 1) &&
                g_hash_table_contains(publisher->writers, json_text_at(files, i - 1)))
                json_array_remove(files, i - 1);
        if (json_array_size(files))
            json_array_append(runs, earlier);
    }
    EACH(const char, file, publisher->paths) {
        const PublishedRun *run = g_hash_table_lookup(publisher->writers, file);
        texts_add(run->files, file);
    }
    EACH(const PublishedRun, run, publisher->runs)
        if (run->files->len)
            json_array_append_new(runs, published_run_to_json(run));
    g_autoptr(json_t) metadata = json_pack("{sO}", "runs", runs);
    g_autofree char *text = json_to_line(metadata);
    return write_file(publisher->dir, LAYOUT_METADATA, text, error);
}

bool publisher_finish(Publisher *publisher, GError **error)
{
    guint count = publisher->paths->len;
    if (count == 0)
        return fail(error, ERROR_INPUT, "there is nothing to export: those jobs have no cases");
    if (!write_index(publisher, error) || !write_metadata(publisher, error))
        return false;
    cli_say("wrote %u result file%s", count, plural(count));
    return true;
}
