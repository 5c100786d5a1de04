/* Google Benchmark. A case is a group of rows: its repetitions, and the aggregates over them. */
#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

bool google_recognise(const json_t *root)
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
    return g_strv_contains(sizes, name) ? "bytes" : streq(name, "allocs_per_iter") ? "count" : "";
}

/* Each counter's median over the rows. */
static void add_counters(Reader *reader, ResultCase *self, const json_t *rows)
{
    static const char *const others[] = { "family_index", "per_family_instance_index",
                                          "repetitions",  "repetition_index",
                                          "threads",      "iterations",
                                          "real_time",    NULL };
    const char *name;
    json_t *first;
    g_autofree double *values = g_new(double, json_array_size(rows));
    json_object_foreach(json_array_get(rows, 0), name, first) {
        if (!decode_is_number(first) || g_strv_contains(others, name))
            continue;
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            values[count] = json_get_number(row, name) * (streq(name, "cpu_time") ? unit_ns(row) : 1);
            count += isfinite(values[count]) != 0;
        }
        reader_add_figure(reader, self, name, counter_unit(name),
                          count ? robust_median(values, count) : decode_number(first));
    }
}

static double real_time_ns(const json_t *row)
{
    return decode_number(json_object_get(row, "real_time")) * unit_ns(row);
}

static void read_group(Reader *reader, ResultRun *run, const json_t *group)
{
    const json_t *rows = json_object_get(group, "rows"), *aggregates = json_object_get(group, "aggregates");
    json_t *centre = json_object_get(aggregates, json_object_get(aggregates, "median") ? "median" : "mean");
    if (!rows && !centre)
        return;
    ResultCase *self = reader_add_case(reader, run, reader_named_case(json_get_text(group, "name"), "/"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (json_get_bool(row, "error_occurred"))
            reader_set_outcome(reader, self, PARITY_ERROR, json_get_text(row, "error_message"));
        else if (json_get_bool(row, "skipped") && self->parity != PARITY_ERROR)
            reader_set_outcome(reader, self, PARITY_SKIPPED, json_get_text(row, "skip_message"));
    }
    if (self->parity != PARITY_UNCHECKED)
        return;
    if (!rows) {
        g_autoptr(json_t) only = json_pack("[O]", centre);
        reader_add_time(reader, self, real_time_ns(centre),
                        real_time_ns(json_object_get(aggregates, "stddev")));
        add_counters(reader, self, only);
        return;
    }
    /* A repetition with no time was not measured, and would drag the median down. */
    g_autoptr(json_t) measured = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (real_time_ns(json_array_get(rows, i)) > 0) {
            json_array_append(measured, json_array_get(rows, i));
            reader_add_sample(self, real_time_ns(json_array_get(rows, i)));
        }
    }
    if (self->samples_ns)
        reader_add_time_from_samples(reader, self);
    else
        reader_add_time(reader, self, real_time_ns(json_array_get(rows, 0)), NAN);
    add_counters(reader, self, json_array_size(measured) ? measured : rows);
}

/* Whether the file has both aggregates that every release writes, as one with no repetitions in it does. */
static bool has_aggregates(const json_t *names, const char *stem)
{
    g_autofree char *mean = g_strconcat(stem, "_mean", NULL);
    g_autofree char *deviation = g_strconcat(stem, "_stddev", NULL);
    return json_object_get(names, mean) && json_object_get(names, deviation);
}

/* The name of the row's case. Files from before `run_name` mark an aggregate only by a suffix. */
static char *case_name(const json_t *groups, const json_t *names, const json_t *row, const char **aggregate)
{
    static const char *const suffixes[] = { "mean", "median", "stddev", "cv", NULL };
    const char *name = json_get_text(row, "name"), *suffix = strrchr(name, '_');
    *aggregate = json_get_text(row, "aggregate_name");
    if (*json_get_text_or(row, "run_name", ""))
        return g_strdup(json_get_text(row, "run_name"));
    if (!suffix || suffix == name || !g_strv_contains(suffixes, suffix + 1))
        return g_strdup(name);
    g_autofree char *stem = g_strndup(name, (size_t)(suffix - name));
    g_autofree char *key = g_strconcat("0 0 ", stem, NULL);
    const char *type = json_get_text(row, "run_type");
    if (type ? !streq(type, "aggregate") : !json_object_get(groups, key) && !has_aggregates(names, stem))
        return g_strdup(name);
    *aggregate = suffix + 1;
    return g_steal_pointer(&stem);
}

/* In files without `family_index`, only this tells two benchmarks of one name apart: a benchmark's
 * repetitions count up, and its aggregates come last. */
static bool is_past(const json_t *group, const json_t *row, const char *aggregate)
{
    const json_t *rows = json_object_get(group, "rows"), *aggregates = json_object_get(group, "aggregates");
    if (json_object_get(row, "family_index"))
        return false;
    if (aggregate)
        return json_object_get(aggregates, aggregate) != NULL;
    const json_t *index = json_object_get(row, "repetition_index");
    return aggregates || json_equal(index, json_object_get(json_array_get(rows, 0), "repetition_index"));
}

/* `groups` has the latest group of each key, and `all` every group in order. `names` is the set of all rows'.
 */
static bool add_row(Reader *reader, json_t *groups, json_t *all, const json_t *names, json_t *row,
                    GError **error)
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
    g_autofree char *name = case_name(groups, names, row, &aggregate);
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s", json_get_int(row, "family_index"),
                        json_get_int(row, "per_family_instance_index"), name);
    json_t *group = json_object_get(groups, key);
    if (!group || is_past(group, row, aggregate)) {
        json_array_append_new(all, group = json_pack("{so}", "name", json_text(name)));
        json_object_set(groups, key, group);
    }
    if (aggregate)
        json_object_set(json_ensure_object(group, "aggregates"), aggregate, row);
    else
        json_array_append(json_ensure_array(group, "rows"), row);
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

bool google_read(Reader *reader, json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    read_context(reader, run, json_object_get(root, "context"));
    g_autoptr(json_t) groups = json_object();
    g_autoptr(json_t) all = json_array();
    json_t *row, *group;
    size_t index;
    g_autoptr(json_t) names = json_object();
    json_array_foreach(json_object_get(root, "benchmarks"), index, row)
        json_object_set_new(names, json_get_text_or(row, "name", ""), json_true());
    json_array_foreach(json_object_get(root, "benchmarks"), index, row) {
        reader_at(reader, "benchmarks[%zu]", index);
        if (!add_row(reader, groups, all, names, row, error))
            return false;
    }
    json_array_foreach(all, index, group)
        read_group(reader, run, group);
    return true;
}
