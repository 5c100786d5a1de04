/* Google Benchmark. A case is a group of rows: its repetitions, and the aggregates over them. */
#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

typedef struct {
    char *name;
    GPtrArray *rows;        /* its repetitions */
    GHashTable *aggregates; /* by their kind, such as "mean" */
} Group;

typedef struct {
    GPtrArray *all;
    GHashTable *latest; /* by family, instance and name */
    GHashTable *names;  /* of all the file's rows */
} Groups;

static void group_free(void *data)
{
    Group *group = data;
    g_free(group->name);
    g_ptr_array_unref(group->rows);
    g_hash_table_unref(group->aggregates);
    g_free(group);
}

static bool recognise(const json_t *root)
{
    const json_t *rows = json_object_get(root, "benchmarks");
    return json_is_array(rows) &&
           (json_object_get(root, "context") || json_object_get(json_array_get(rows, 0), "real_time"));
}

/* NaN for an unknown unit. */
static double unit_ns(const json_t *row)
{
    static const char *const units[] = { "ns", "us", "ms", "s", NULL };
    int index = json_object_get(row, "time_unit") ? text_index(json_get_text(row, "time_unit"), units) : 0;
    return index < 0 ? NAN : pow(1000, index);
}

static const char *counter_unit(const char *name)
{
    static const char *const sizes[] = { "max_bytes_used", "total_allocated_bytes", "net_heap_growth", NULL };
    if (streq(name, "cpu_time"))
        return "ns";
    if (g_str_has_suffix(name, "_per_second"))
        return streq(name, "bytes_per_second") ? "bytes/s" : "items/s";
    if (streq(name, "allocs_per_iter"))
        return "count";
    return g_strv_contains(sizes, name) ? "bytes" : "";
}

/* Each counter's median over the rows. */
static void add_counters(Reader *reader, ResultCase *self, const GPtrArray *rows)
{
    static const char *const others[] = { "family_index", "per_family_instance_index",
                                          "repetitions",  "repetition_index",
                                          "threads",      "iterations",
                                          "real_time",    NULL };
    const char *name;
    json_t *first;
    g_autofree double *values = g_new(double, rows->len);
    json_object_foreach(rows->pdata[0], name, first) {
        if (!decode_is_number(first) || g_strv_contains(others, name))
            continue;
        size_t count = 0;
        EACH(const json_t, row, rows) {
            double value = json_get_number(row, name) * (streq(name, "cpu_time") ? unit_ns(row) : 1);
            if (isfinite(value))
                values[count++] = value;
        }
        reader_add_figure(reader, self, name, counter_unit(name),
                          count ? robust_median(values, count) : decode_number(first));
    }
}

static double real_time_ns(const json_t *row)
{
    return decode_number(json_object_get(row, "real_time")) * unit_ns(row);
}

static void read_group(Reader *reader, ResultRun *run, const Group *group)
{
    json_t *median = g_hash_table_lookup(group->aggregates, "median");
    json_t *centre = median ? median : g_hash_table_lookup(group->aggregates, "mean");
    if (!group->rows->len && !centre)
        return;
    ResultCase *self = reader_add_case(reader, run, reader_named_case(group->name, "/"));
    EACH(const json_t, row, group->rows) {
        if (json_get_bool(row, "error_occurred"))
            reader_set_outcome(reader, self, PARITY_ERROR, json_get_text(row, "error_message"));
        else if (json_get_bool(row, "skipped") && self->parity != PARITY_ERROR)
            reader_set_outcome(reader, self, PARITY_SKIPPED, json_get_text(row, "skip_message"));
    }
    if (self->parity != PARITY_UNCHECKED)
        return;
    /* A repetition with no time was not measured, and would drag the median down. */
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    EACH(json_t, row, group->rows) {
        if (real_time_ns(row) > 0) {
            g_ptr_array_add(measured, row);
            reader_add_sample(self, real_time_ns(row));
        }
    }
    if (self->samples_ns) {
        reader_add_time_from_samples(reader, self);
    } else if (group->rows->len) {
        reader_add_time(reader, self, real_time_ns(group->rows->pdata[0]), NAN);
    } else {
        g_ptr_array_add(measured, centre);
        reader_add_time(reader, self, real_time_ns(centre),
                        real_time_ns(g_hash_table_lookup(group->aggregates, "stddev")));
    }
    add_counters(reader, self, measured->len ? measured : group->rows);
}

/* Whether the file has a case of that name: its repetitions so far, or both aggregates that every release
 * writes. */
static bool has_case(const Groups *groups, const char *name)
{
    g_autofree char *key = g_strconcat("0 0 ", name, NULL);
    g_autofree char *mean = g_strconcat(name, "_mean", NULL);
    g_autofree char *deviation = g_strconcat(name, "_stddev", NULL);
    return g_hash_table_contains(groups->latest, key) ||
           (g_hash_table_contains(groups->names, mean) && g_hash_table_contains(groups->names, deviation));
}

/* The name of the row's case. Files from before `run_name` mark an aggregate only by a suffix. */
static char *case_name(const Groups *groups, const json_t *row, const char **aggregate)
{
    static const char *const suffixes[] = { "mean", "median", "stddev", "cv", NULL };
    const char *name = json_get_text(row, "name"), *suffix = strrchr(name, '_');
    *aggregate = json_get_text(row, "aggregate_name");
    if (*json_get_text_or(row, "run_name", ""))
        return g_strdup(json_get_text(row, "run_name"));
    if (!suffix || suffix == name || !g_strv_contains(suffixes, suffix + 1))
        return g_strdup(name);
    g_autofree char *stem = g_strndup(name, (size_t)(suffix - name));
    const char *type = json_get_text(row, "run_type");
    bool is_aggregate = type ? streq(type, "aggregate") : has_case(groups, stem);
    if (!is_aggregate)
        return g_strdup(name);
    *aggregate = suffix + 1;
    return g_steal_pointer(&stem);
}

/* In files without `family_index`, only this tells two benchmarks of one name apart: a benchmark's
 * repetitions count up, and its aggregates come last. */
static bool is_past(const Group *group, const json_t *row, const char *aggregate)
{
    if (json_object_get(row, "family_index"))
        return false;
    if (aggregate)
        return g_hash_table_contains(group->aggregates, aggregate);
    return g_hash_table_size(group->aggregates) ||
           json_equal(json_object_get(row, "repetition_index"),
                      json_object_get(group->rows->pdata[0], "repetition_index"));
}

static bool add_row(Reader *reader, Groups *groups, json_t *row, GError **error)
{
    double time;
    if (!reader_text(reader, row, "name", error))
        return false;
    /* A complexity fit describes a family, and has no time. */
    if (json_object_get(row, "big_o") || (json_object_get(row, "rms") && !json_object_get(row, "real_time")))
        return true;
    bool ran = !json_get_bool(row, "error_occurred") && !json_get_bool(row, "skipped");
    if (ran && !reader_number(reader, row, "real_time", &time, error))
        return false;
    if (isnan(unit_ns(row)))
        return reader_expected(reader, row, "time_unit", "ns, us, ms or s", error);
    const char *aggregate;
    g_autofree char *name = case_name(groups, row, &aggregate);
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", json_get_int(row, "family_index"),
                        json_get_int(row, "per_family_instance_index"), name);
    Group *group = g_hash_table_lookup(groups->latest, key);
    if (!group || is_past(group, row, aggregate)) {
        group = g_new(Group, 1);
        *group =
            (Group){ g_steal_pointer(&name), g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal) };
        g_ptr_array_add(groups->all, group);
        g_hash_table_insert(groups->latest, g_steal_pointer(&key), group);
    }
    if (aggregate)
        g_hash_table_insert(group->aggregates, (void *)aggregate, row);
    else
        g_ptr_array_add(group->rows, row);
    return true;
}

/* Older releases wrote the C locale's date on Windows. They give no zone. */
static void read_date(const char *text, int64_t *time)
{
    if (!text || reader_parse_time(text, time))
        return;
    struct tm parts = { 0 };
    const char *end = strptime(text, "%m/%d/%y %H:%M:%S", &parts);
    if (end && !*end)
        *time = timegm(&parts);
}

static void read_context(Reader *reader, ResultRun *run, json_t *context)
{
    static const char *const omitted[] = { "date", "executable", "caches", "load_avg", "host_name", NULL };
    const char *key;
    json_t *value;
    run->name = reader_program_name(reader, json_get_text(context, "executable"));
    read_date(json_get_text(context, "date"), &run->time);
    reader_copy_fact(run->environment, "host", context, "host_name");
    json_object_foreach(context, key, value)
        if (!g_strv_contains(omitted, key))
            reader_copy_fact(run->environment, streq(key, "num_cpus") ? "cpus" : key, context, key);
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    read_context(reader, run, json_object_get(root, "context"));
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(root, "benchmarks"), index, row)
        g_hash_table_add(names, (void *)json_get_text_or(row, "name", ""));
    json_array_foreach(json_object_get(root, "benchmarks"), index, row) {
        reader_at(reader, "benchmarks[%zu]", index);
        if (!add_row(reader, &(Groups){ all, latest, names }, row, error))
            return false;
    }
    EACH(const Group, group, all)
        read_group(reader, run, group);
    return true;
}

const ResultFormat google_format = { .name = "google-benchmark", .recognise = recognise, .read = read_file };
