/* The rows of `matrixctl results`, as a list or one to a line. Rows with one name, time and `job` are a job,
 * and those of one variant, revision and device among them are a run. */
#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/text.h"

typedef struct {
    Reader *reader;
    GHashTable *jobs, *runs;
    GHashTable *cases; /* by run and name, the latest */
    GHashTable *ids;   /* by run, the `job` of its rows */
} History;

static bool recognise(const json_t *root)
{
    const json_t *row = json_is_array(root) ? json_array_get(root, 0) : root;
    return json_get_text(row, "metric") ||
           (json_get_text(row, "case") && (json_object_get(row, "value") || json_object_get(row, "name")));
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Oldest first, whatever the order of the rows: their own ids tell apart jobs of one time. */
static int by_job(const void *a, const void *b, void *ids)
{
    const ResultRun *x = *(ResultRun *const *)a, *y = *(ResultRun *const *)b;
    const int64_t keys[][2] = { { x->time, y->time },
                                { GPOINTER_TO_INT(g_hash_table_lookup(ids, x)),
                                  GPOINTER_TO_INT(g_hash_table_lookup(ids, y)) },
                                { x->job, y->job } };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static History history_begin(Reader *reader)
{
    return (History){ reader, new_table(), new_table(), new_table(), g_hash_table_new(NULL, NULL) };
}

static void history_end(History *history)
{
    g_hash_table_unref(history->jobs);
    g_hash_table_unref(history->runs);
    g_hash_table_unref(history->cases);
    g_ptr_array_sort_with_data(history->reader->file->runs, by_job, history->ids);
    g_hash_table_unref(history->ids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_end)

/* A variant has one revision and device in a job, so another pair starts another job. */
static guint job_for(History *history, const char *group, const char *variant)
{
    char *seat = g_strjoin("\n", "variant", group, variant, NULL);
    guint turn = GPOINTER_TO_UINT(g_hash_table_lookup(history->jobs, seat));
    g_hash_table_replace(history->jobs, seat, GUINT_TO_POINTER(turn + 1));
    char *key = g_strdup_printf("%u\n%s", turn, group);
    void *job;
    if (!g_hash_table_lookup_extended(history->jobs, key, NULL, &job))
        job = GUINT_TO_POINTER(history->reader->file->runs->len);
    g_hash_table_replace(history->jobs, key, job);
    return GPOINTER_TO_UINT(job);
}

static ResultRun *run_for(History *history, const json_t *row, GError **error)
{
    static const char *const texts[] = { "name", "variant", "revision", "device", "time" };
    Reader *reader = history->reader;
    const char *values[G_N_ELEMENTS(texts)];
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const json_t *value = json_object_get(row, texts[i]);
        if (value && !json_is_string(value) && !json_is_null(value)) {
            reader_expected(reader, row, texts[i], "text", error);
            return NULL;
        }
        values[i] = json_get_text_or(row, texts[i], "");
    }
    const char *name = values[0], *variant = values[1], *revision = values[2], *device = values[3],
               *time = values[4];
    g_autofree char *group =
        g_strdup_printf("%" G_GINT64_FORMAT "\n%s\n%s", json_get_int(row, "job"), name, time);
    /* A job of ours has one variant of a name, though its cases may be of different versions. */
    const char *workload = json_object_get(row, "job") ? "" : json_get_text_or(row, "workload", "");
    g_autofree char *key = g_strjoin("\n", group, variant, revision, device, workload,
                                     json_get_text_or(row, "method", ""), NULL);
    ResultRun *run = g_hash_table_lookup(history->runs, key);
    if (run)
        return run;
    run = reader_add_run(reader, job_for(history, group, variant));
    run->name = reader_keep(reader, name);
    run->variant = reader_keep(reader, variant);
    run->revision = reader_keep(reader, revision);
    run->device = reader_keep(reader, device);
    run->dirty = json_get_bool(row, "dirty");
    run->method = reader_keep(reader, json_get_text(row, "method"));
    reader_copy_fact(run->environment, "workload_sha256", row, "workload");
    g_hash_table_insert(history->ids, run, GINT_TO_POINTER((int)json_get_int(row, "job")));
    g_hash_table_insert(history->runs, g_steal_pointer(&key), run);
    if (!*time || reader_parse_time(time, &run->time))
        return run;
    reader_expected(reader, row, "time", "a time such as 2026-01-31T08:00:00Z", error);
    return NULL;
}

/* Takes `gather[rows=32]` apart, if that gives the same name again. */
static Case *parse_case(const char *name)
{
    g_autoptr(Case) whole = reader_named_case(name, "[");
    size_t start = strlen(whole->benchmark), length = strlen(name);
    if (start == length || name[length - 1] != ']')
        return g_steal_pointer(&whole);
    g_autoptr(Case) id = case_new(whole->benchmark);
    g_autofree char *inside = g_strndup(name + start + 1, length - start - 2);
    g_auto(GStrv) pairs = g_strsplit(inside, ",", 64);
    for (char **pair = pairs; *pair && strchr(*pair, '='); pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        case_add_value(id, parts[0], parts[1], false);
    }
    return streq(id->name, name) ? g_steal_pointer(&id) : g_steal_pointer(&whole);
}

static bool read_row(History *history, const json_t *row, GError **error)
{
    static const char *const asv_metrics[] = { "peakmem_bytes", "mem_bytes", "tracked", NULL };
    Reader *reader = history->reader;
    const char *name = reader_text(reader, row, "case", error);
    const char *metric = name ? reader_text(reader, row, "metric", error) : NULL;
    double value;
    if (!metric || !reader_number(reader, row, "value", &value, error))
        return false;
    ResultRun *run = run_for(history, row, error);
    if (!run)
        return false;
    if (g_str_has_suffix(metric, "_ns") && !streq(json_get_text_or(row, "unit", "ns"), "ns"))
        return reader_expected(reader, row, "unit", "ns, as the metric's name says", error);
    const char *workload = json_get_text_or(row, "workload", "");
    g_autofree char *key = g_strdup_printf("%p %s\n%s", (void *)run, workload, name);
    ResultCase *self = g_hash_table_lookup(history->cases, key);
    /* Dumps that overlap may have been joined into one file. */
    if (self && json_object_get(row, "job") && result_case_value(self, metric) == value)
        return true;
    if (!self || result_case_figure(self, metric)) {
        self = reader_add_case(reader, run, parse_case(name));
        if (!streq(workload, json_get_text_or(run->environment, "workload_sha256", "")))
            self->version = g_string_chunk_insert_const(reader->file->strings, workload);
        if (json_get_text(row, "edition"))
            self->edition = g_string_chunk_insert_const(reader->file->strings, json_get_text(row, "edition"));
        if (text_index(metric, asv_metrics) >= 0)
            self->metric = reader_keep(reader, metric);
        g_hash_table_replace(history->cases, g_steal_pointer(&key), self);
    }
    if (streq(metric, MAIN_METRIC)) {
        reader_add_time(reader, self, value, NAN);
        return true;
    }
    Figure *figure =
        reader_add_figure(reader, self, metric, json_get_text_or(row, "unit", metric_unit(metric)), value);
    if (streq(metric, "completed_ns"))
        reader_check_time(figure);
    Better better = better_from_name(json_get_text(row, "better"));
    if (better != BETTER_UNKNOWN)
        figure->better = better;
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    g_auto(History) history = history_begin(reader);
    if (!json_is_array(root))
        return read_row(&history, root, error);
    for (size_t i = 0; i < json_array_size(root); i++) {
        reader_at(reader, "[%zu]", i);
        if (!read_row(&history, json_array_get(root, i), error))
            return false;
    }
    return true;
}

static bool read_lines(Reader *reader, GError **error)
{
    char *text = reader->text->str;
    size_t size = reader->text->len;
    g_auto(History) history = history_begin(reader);
    int number = 1;
    for (char *line = text, *end; line < text + size; line = end + 1, number++) {
        end = memchr(line, '\n', (size_t)(text + size - line));
        end = end ? end : text + size;
        if (line + strspn(line, " \t\r") >= end)
            continue;
        g_autoptr(json_t) row = decode_json(reader->path, number, line, (size_t)(end - line), error);
        reader_at(reader, "line %d", number);
        if (!row || !read_row(&history, row, error))
            return false;
    }
    return true;
}

static bool starts_with_row(const char *text)
{
    const char *newline = *text == '{' ? strchr(text, '\n') : NULL;
    if (!newline)
        return false;
    g_autofree char *line = g_strndup(text, (size_t)(newline - text));
    g_autoptr(json_t) first = decode_json("", 1, line, (size_t)(newline - text), NULL);
    return recognise(first);
}

const ResultFormat history_format = { .name = "matrixd",
                                      .recognise = recognise,
                                      .read = read_file,
                                      .recognise_text = starts_with_row,
                                      .read_text = read_lines };
