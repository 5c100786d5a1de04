#include "client/exchange/publish.h"

#include <inttypes.h>

#include "client/exchange/layout.h"
#include "client/exchange/merge.h"
#include "client/lib/cli.h"
#include "schema/formats/decode.h"
#include "schema/formats/ginkgo.h"
#include "schema/util/fs.h"

struct Publisher {
    char *dir;
    const char *hardware, *executor;
    json_t *runs;  /* by job and variant: its entry of the metadata */
    json_t *files; /* by path under data/: the run that wrote it */
};

Publisher *publisher_new(const char *dir, const char *hardware, const char *executor)
{
    Publisher *publisher = g_new(Publisher, 1);
    *publisher = (Publisher){ g_strdup(dir), hardware, executor, json_object(), json_object() };
    return publisher;
}

void publisher_free(Publisher *publisher)
{
    if (!publisher)
        return;
    g_free(publisher->dir);
    json_decref(publisher->runs);
    json_decref(publisher->files);
    g_free(publisher);
}

/* Takes `text`. Unlike the daemon's files, these are for others to read. */
static bool write_file(const char *dir, const char *name, char *text, GError **error)
{
    g_autofree char *compact = text;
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

static bool is_later(const json_t *run, const json_t *other)
{
    return strcmp(json_get_text_or(run, "time", ""), json_get_text_or(other, "time", "")) > 0;
}

/* A Ginkgo file keeps the records that the run has none for, whether this export wrote them or an earlier
 * one. Takes `text`. */
static bool write_result(Publisher *publisher, json_t *run, const char *path, char *text, GError **error)
{
    g_autofree char *own = text;
    g_autofree char *name = g_build_filename("data", path, NULL);
    g_autofree char *whole = g_build_filename(publisher->dir, name, NULL);
    g_autofree char *present = fs_read_trimmed(whole);
    const json_t *earlier = json_object_get(publisher->files, path);
    bool superseded = earlier && is_later(earlier, run);
    if (!superseded)
        json_object_set(publisher->files, path, run);
    if (!present || !*present)
        return write_file(publisher->dir, name, g_steal_pointer(&own), error);
    g_autoptr(GError) problem = NULL;
    char *merged = merge_files(superseded ? present : own, superseded ? own : present, &problem);
    if (problem)
        cli_say("warning: %s: the older results are left out: %s", whole, problem->message);
    return (superseded && !merged) ||
           write_file(publisher->dir, name, merged ? merged : g_steal_pointer(&own), error);
}

static json_t *find_variant(const json_t *report, const char *name)
{
    json_t *variant;
    size_t index;
    json_array_foreach(json_object_get(report, "variants"), index, variant)
        if (streq(json_get_text(variant, "name"), name))
            return variant;
    return NULL;
}

static json_t *note_run(Publisher *publisher, int64_t job, const char *variant, json_t *facts)
{
    g_autofree char *key = g_strdup_printf("%" PRId64 " %s", job, variant);
    json_t *run = json_ensure_object(publisher->runs, key);
    json_object_update_new(run, json_pack("{sI ss}", "job", (json_int_t)job, "variant", variant));
    json_object_update_new(run, facts);
    return run;
}

/* HARDWARE/EXECUTOR. A job with several results for a file has a folder for each. */
static char *folder_of(const Publisher *publisher, const json_t *run, const char *suffix)
{
    bool on_gpu = json_object_get(json_object_get(run, "environment"), "gpu") != NULL;
    g_autofree char *name =
        g_strjoin("-", publisher->hardware ? publisher->hardware : json_get_text_or(run, "device", "unknown"),
                  suffix, NULL);
    g_autofree char *hardware = step(name);
    g_autofree char *executor = step(publisher->executor ? publisher->executor
                                     : on_gpu            ? "cuda"
                                                         : "reference");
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

static void use_medians(json_t *problem, const json_t *times_ns, double unit_ns)
{
    for (const GinkgoSection *section = ginkgo_sections; section->key; section++) {
        const char *operation;
        json_t *record;
        json_object_foreach(json_object_get(problem, section->key), operation, record) {
            g_autoptr(Case) id = ginkgo_case(problem, section->benchmark, section->axis, operation);
            const json_t *time_ns = json_object_get(times_ns, id->name);
            if (json_is_number(time_ns))
                json_object_set_new(ginkgo_timed_part(record), "time",
                                    json_real(json_number_value(time_ns) / unit_ns));
        }
    }
}

/* By case, the variant's main time; NULL if it is only what others were compared with. */
static json_t *times_of(const json_t *report, const char *variant, size_t *variants)
{
    g_autoptr(json_t) all = json_object();
    const char *metric =
        json_get_text(json_object_get(json_object_get(report, "settings"), "measure"), "metric");
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row) {
        const json_t *metrics = json_object_get(row, "metrics");
        json_object_set(
            json_ensure_object(all, json_get_text(row, "variant")), json_get_text(row, "case"),
            json_object_get(
                json_object_get(metrics, json_object_get(metrics, MAIN_METRIC) ? MAIN_METRIC : metric),
                "value"));
    }
    *variants = json_object_size(all);
    return json_incref(json_object_get(all, variant));
}

static bool write_files(Publisher *publisher, json_t *run, const char *folder, json_t *files, GError **error)
{
    const char *name;
    json_t *problems;
    json_object_foreach(files, name, problems) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (!write_result(publisher, run, path, decode_to_text(problems), error))
            return false;
    }
    return true;
}

bool publisher_add_document(Publisher *publisher, const json_t *document, const json_t *report,
                            GError **error)
{
    const char *variant = json_get_text(document, "variant"), *name = json_get_text(document, "name");
    size_t variants = 0;
    g_autoptr(json_t) times_ns = times_of(report, variant, &variants);
    if (report && !times_ns)
        return true;
    json_t *run =
        note_run(publisher, json_get_int(document, "job"), variant,
                 json_pack("{sO sO sO sO sO*}", "name", json_object_get(document, "job_name"), "revision",
                           json_object_get(document, "revision"), "device",
                           json_object_get(document, "device"), "time", json_object_get(document, "time"),
                           "environment", json_object_get(find_variant(report, variant), "environment")));
    g_autofree char *text = g_strdup(json_get_text(document, "text"));
    g_auto(GStrv) steps = g_strsplit(name, "/", 3);
    if (!report && fs_is_confined(name) && g_strv_length(steps) == 3) {
        g_autofree char *hardware = publisher->hardware ? step(publisher->hardware) : g_strdup(steps[0]);
        g_autofree char *executor = publisher->executor ? step(publisher->executor) : g_strdup(steps[1]);
        g_autofree char *path = g_build_filename(hardware, executor, steps[2], NULL);
        return write_result(publisher, run, path, g_steal_pointer(&text), error);
    }

    g_autoptr(json_t) problems = decode_json("a stored result file", 1, text, strlen(text), error);
    g_autoptr(json_t) files = json_object();
    double unit_ns = ginkgo_infer_unit_ns(problems);
    json_t *problem;
    size_t index;
    json_array_foreach(problems, index, problem) {
        g_autofree char *path = problem_path(problem);
        use_medians(problem, times_ns, unit_ns);
        json_array_append(json_ensure_array(files, path), problem);
    }
    g_autofree char *folder = folder_of(publisher, run, variants > 1 ? variant : NULL);
    return problems && write_files(publisher, run, folder, files, error);
}

static json_t *describe_row(const json_t *row, const json_t *time_ns)
{
    json_t *problem = json_pack("{s{sO sO}}", "problem", "group", json_object_get(row, "benchmark"), "name",
                                json_object_get(row, "case"));
    json_object_update_missing(json_object_get(problem, "problem"), json_object_get(row, "axes"));
    json_t *record =
        json_ensure_object(json_ensure_object(problem, "results"), json_get_text(row, "variant"));
    json_object_set_new(record, "completed", json_boolean(json_is_number(time_ns)));
    if (json_is_number(time_ns))
        json_object_update_new(record, json_pack("{sf sO}", "time", json_number_value(time_ns) / 1e9,
                                                 "repetitions", json_object_get(row, "rounds")));
    else
        json_set_text(record, "error", json_get_text_or(row, "detail", json_get_text(row, "parity")));
    return problem;
}

bool publisher_add_report(Publisher *publisher, const json_t *report, GError **error)
{
    g_autofree char *job_folder = step(json_get_text(report, "name"));
    json_t *variant, *row;
    size_t position, index, variants;
    json_array_foreach(json_object_get(report, "variants"), position, variant) {
        const char *name = json_get_text(variant, "name");
        g_autoptr(json_t) times_ns = times_of(report, name, &variants);
        g_autoptr(json_t) files = json_object();
        if (!times_ns)
            continue;
        json_array_foreach(json_object_get(report, "cases"), index, row) {
            g_autofree char *benchmark = step(json_get_text(row, "benchmark"));
            g_autofree char *path = g_strdup_printf("%s/%s.json", job_folder, benchmark);
            if (streq(json_get_text(row, "variant"), name))
                json_array_append_new(
                    json_ensure_array(files, path),
                    describe_row(row, json_object_get(times_ns, json_get_text(row, "case"))));
        }
        json_t *run = note_run(publisher, json_get_int(report, "job"), name,
                               json_pack("{sO sO sO sO sO}", "name", json_object_get(report, "name"),
                                         "revision", json_object_get(variant, "revision"), "device",
                                         json_object_get(variant, "device"), "time",
                                         json_object_get(report, "finished"), "environment",
                                         json_object_get(variant, "environment")));
        g_autofree char *folder = folder_of(publisher, run, variants > 1 ? name : NULL);
        if (!write_files(publisher, run, folder, files, error))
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
    g_autoptr(json_t) unlisted = json_copy(publisher->files);
    if (!index)
        return false;
    for (size_t i = 0; i < json_array_size(index); i++)
        json_object_del(unlisted, json_get_text_or(json_array_get(index, i), "file", ""));
    const char *file;
    json_t *run;
    json_object_foreach(unlisted, file, run) {
        g_auto(GStrv) steps = g_strsplit(file, "/", 4);
        g_autofree char *rest = g_strjoinv(" ", steps + 2);
        json_array_append_new(
            index,
            json_pack("{so ss}", "name", json_sprintf("%s(%s) %s", steps[0], steps[1], rest), "file", file));
    }
    return write_file(data, LAYOUT_INDEX, json_to_line(index), error);
}

static bool write_metadata(const Publisher *publisher, GError **error)
{
    g_autofree char *path = g_build_filename(publisher->dir, LAYOUT_METADATA, NULL);
    g_autoptr(json_t) before =
        g_file_test(path, G_FILE_TEST_EXISTS) ? json_read_file(path, error) : json_object();
    g_autoptr(json_t) runs = json_array();
    json_t *run;
    size_t index;
    const char *key;
    json_array_foreach(json_object_get(before, "runs"), index, run) {
        json_t *files = json_object_get(run, "files");
        for (size_t i = json_array_size(files); i-- > 0;)
            if (json_object_get(publisher->files, json_text_at(files, i)))
                json_array_remove(files, i);
        if (json_array_size(files))
            json_array_append(runs, run);
    }
    json_object_foreach(publisher->files, key, run)
        json_array_append_new(json_ensure_array(run, "files"), json_string(key));
    json_object_foreach(publisher->runs, key, run)
        if (json_object_get(run, "files"))
            json_array_append(runs, run);
    g_autoptr(json_t) metadata = json_pack("{sO}", "runs", runs);
    return before && write_file(publisher->dir, LAYOUT_METADATA, json_to_line(metadata), error);
}

int64_t publisher_finish(Publisher *publisher, GError **error)
{
    size_t count = json_object_size(publisher->files);
    return !count || (write_index(publisher, error) && write_metadata(publisher, error)) ? (int64_t)count
                                                                                         : -1;
}
