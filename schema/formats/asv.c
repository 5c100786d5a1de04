/* asv: one commit, measured on one machine in one environment. A benchmark has a value for each combination
 * of its parameters, of which the last varies fastest. There, null is a failure and NaN a skip. */
#include <math.h>

#include "schema/formats/asv_axis.h"
#include "schema/formats/asv_folder.h"
#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/text.h"

enum { MAX_AXES = 32 };

/* A benchmark's entry, in either version of the format. */
typedef struct {
    const char *name, *version;
    const json_t *params;
    const json_t *values, *samples, *q25, *q75, *stats; /* for each combination; version 1 has `stats` */
} Entry;

/* What a benchmark measures. */
typedef struct {
    const char *metric, *unit;
    double scale;
    bool lacks_unit; /* so its values must not join those that were read with one */
} Quantity;

static const struct {
    const char *type, *unit, *prefix, *camel_prefix;
    Quantity quantity;
} kinds[] = {
    { "time", "seconds", "time", "Time", { MAIN_METRIC, "ns", 1e9, false } },
    { "peakmemory", "bytes", "peakmem_", "PeakMem", { "peakmem_bytes", "bytes", 1, false } },
    { "memory", "bytes", "mem_", "Mem", { "mem_bytes", "bytes", 1, false } },
};

static bool is_result_file(const json_t *root)
{
    return json_object_get(root, "commit_hash") && json_is_object(json_object_get(root, "results"));
}

/* machine.json or benchmarks.json. */
static bool is_companion(const json_t *root)
{
    const char *key;
    json_t *value;
    if (!json_is_integer(json_object_get(root, "version")) || json_object_get(root, "results"))
        return false;
    json_object_foreach((json_t *)root, key, value)
        if (json_get_text(value, "unit") &&
            (json_object_get(value, "type") || json_object_get(value, "params")))
            return true;
    return json_get_text(root, "machine") || json_object_size(root) == 1;
}

static bool recognise(const json_t *root)
{
    return is_result_file(root) || is_companion(root);
}

/* benchmarks.json forgets a benchmark that was removed. Then its name has to do, and only times have
 * quartiles. A track_ benchmark can give itself any type. */
static Quantity quantity_of(const Entry *entry, const json_t *listed)
{
    const char *type = json_get_text(listed, "type"), *unit = json_get_text_or(listed, "unit", "unit");
    const char *dot = strrchr(entry->name, '.'), *function = dot ? dot + 1 : entry->name;
    bool is_tracked = g_str_has_prefix(function, "track_") || g_str_has_prefix(function, "Track");
    for (size_t i = 0; !is_tracked && i < G_N_ELEMENTS(kinds); i++)
        if (type ? streq(type, kinds[i].type) && streq(unit, kinds[i].unit)
                 : g_str_has_prefix(function, kinds[i].prefix) ||
                       g_str_has_prefix(function, kinds[i].camel_prefix))
            return kinds[i].quantity;
    if (!type && !is_tracked && (json_is_array(entry->q25) || json_is_array(entry->stats)))
        return kinds[0].quantity;
    if (streq(unit, "seconds"))
        return (Quantity){ "tracked", "ns", 1e9, false };
    return (Quantity){ "tracked", streq(unit, "unit") ? "count" : unit, 1, !listed };
}

/* Version 1 leaves out the list where there is only one. */
static const json_t *item_of(const json_t *list, size_t index)
{
    return json_is_array(list) ? json_array_get(list, index) : list;
}

/* In five digits, as version 2 has it: a file that `asv update` has rewritten then gives the same figures. */
static double quartile_of(const Entry *entry, const json_t *column, const char *key, size_t index)
{
    if (column)
        return decode_number(item_of(column, index));
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.4e", json_get_number(item_of(entry->stats, index), key));
    return g_ascii_strtod(text, NULL);
}

static void read_value(Reader *reader, ResultCase *self, const Entry *entry, const Quantity *quantity,
                       size_t index)
{
    const json_t *value = item_of(entry->values, index);
    double number = json_is_boolean(value) ? json_is_true(value) : decode_number(value) * quantity->scale;
    if (!value || json_is_null(value)) {
        reader_set_outcome(reader, self, PARITY_ERROR, "it failed under asv, or the commit did not build");
    } else if (decode_is_number(value) && isnan(number)) {
        reader_set_outcome(reader, self, PARITY_SKIPPED, "asv skipped it");
    } else if (self->metric) {
        Figure *figure = reader_add_figure(reader, self, self->metric, quantity->unit, number);
        if (figure->better == BETTER_UNKNOWN)
            figure->better = BETTER_LOWER;
    } else {
        double spread =
            quartile_of(entry, entry->q75, "q_75", index) - quartile_of(entry, entry->q25, "q_25", index);
        reader_add_median(reader, self, number, spread * quantity->scale);
        reader_add_samples(self, json_array_get(entry->samples, index), quantity->scale);
    }
}

/* `axes` has each one's values. */
static Case *name_case(const char *benchmark, const GPtrArray *names, const GPtrArray *axes,
                       const guint *choices)
{
    Case *id = case_new(benchmark);
    EACH(const GPtrArray, values, axes) {
        const char *text = values->pdata[choices[values_index]];
        case_add_value(id, names->pdata[values_index], text, text_is_integer(text));
    }
    return id;
}

static void choose_next(const GPtrArray *axes, guint *choices)
{
    for (guint i = axes->len; i > 0; i--) {
        choices[i - 1] = (choices[i - 1] + 1) % ((const GPtrArray *)axes->pdata[i - 1])->len;
        if (choices[i - 1])
            return;
    }
}

static bool read_entry(Reader *reader, ResultRun *run, const Entry *entry, const json_t *listed,
                       GError **error)
{
    g_autoptr(GPtrArray) axes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    double count = 1;
    for (size_t i = 0; i < json_array_size(entry->params); i++) {
        const json_t *reprs = json_array_get(entry->params, i);
        if (!json_is_array(reprs) || i == MAX_AXES)
            return fail(error, ERROR_INPUT, "%s: %s: its params should be at most %d lists", reader->path,
                        entry->name, MAX_AXES);
        g_ptr_array_add(axes, asv_axis_values(reprs));
        count *= (double)json_array_size(reprs);
    }
    size_t given = json_is_array(entry->values) ? json_array_size(entry->values) : 1;
    if (entry->values && !json_is_null(entry->values) && (double)given != count)
        return fail(error, ERROR_INPUT, "%s: %s: it has %zu value%s for %.0f combinations of its params",
                    reader->path, entry->name, given, plural((int64_t)given), count);
    g_autoptr(GPtrArray) names = asv_axis_names(json_object_get(listed, "param_names"), axes->len);
    Quantity quantity = quantity_of(entry, listed);
    g_autofree char *marked = g_strconcat(quantity.lacks_unit ? "no unit " : "", entry->version, NULL);
    const char *version = reader_keep(reader, marked);
    guint choices[MAX_AXES] = { 0 };
    for (size_t index = 0; (double)index < count; index++) {
        ResultCase *self = reader_add_case(reader, run, name_case(entry->name, names, axes, choices));
        self->version = version;
        self->metric = streq(quantity.metric, MAIN_METRIC) ? NULL : quantity.metric;
        read_value(reader, self, entry, &quantity, index);
        if (!reader_check_size(reader, count - (double)index - 1, error))
            return false;
        choose_next(axes, choices);
    }
    return true;
}

/* A row ends with its last value that is not null. */
static const json_t *cell_of(const json_t *columns, const json_t *row, const char *column)
{
    for (size_t i = 0; i < json_array_size(row); i++)
        if (streq(json_text_at(columns, i), column))
            return json_array_get(row, i);
    return NULL;
}

static Entry entry_of_row(const char *name, const json_t *row, const json_t *columns)
{
    return (Entry){ .name = name,
                    .version = json_string_value(cell_of(columns, row, "version")),
                    .params = cell_of(columns, row, "params"),
                    .values = cell_of(columns, row, "result"),
                    .samples = cell_of(columns, row, "samples"),
                    .q25 = cell_of(columns, row, "stats_q_25"),
                    .q75 = cell_of(columns, row, "stats_q_75") };
}

static Entry entry_of_version_1(const char *name, const json_t *value, const json_t *root)
{
    return (Entry){ .name = name,
                    .version = json_get_text(json_object_get(root, "benchmark_version"), name),
                    .params = json_object_get(value, "params"),
                    .values = json_is_object(value) ? json_object_get(value, "result") : value,
                    .samples = json_object_get(value, "samples"),
                    .stats = json_object_get(value, "stats") };
}

/* The oldest files have no `env_name`. This is the one that `asv update` gives them. */
static char *name_old_environment(const json_t *root)
{
    json_t *requirements = json_object_get(root, "requirements"), *version;
    g_autoptr(GPtrArray) packages = g_ptr_array_new();
    const char *key;
    json_object_foreach(requirements, key, version)
        g_ptr_array_add(packages, (void *)key);
    text_sort(packages);
    GString *name = g_string_new("py");
    g_string_append(name, json_get_text_or(root, "python", ""));
    EACH(const char, package, packages)
        g_string_append_printf(name, "-%s%s", package, json_get_text_or(requirements, package, ""));
    return g_strdelimit(g_string_free(name, false), "<>:\"/\\^|?*", '_');
}

static bool read_header(Reader *reader, ResultRun *run, const json_t *root, const AsvFolder *folder,
                        GError **error)
{
    const double latest_date_ms = 253402300799e3; /* in the year 9999 */
    const json_t *params = json_object_get(root, "params");
    const json_t *machine = json_get_text(params, "machine") ? params : folder->machine;
    const char *revision = reader_text(reader, root, "commit_hash", error);
    double date_ms = json_get_number(root, "date");
    if (!revision)
        return false;
    if (!(date_ms >= 0 && date_ms <= latest_date_ms))
        return reader_expected(reader, root, "date", "the milliseconds since 1970", error);
    run->name = reader_keep(reader, folder->project);
    run->revision = reader_keep(reader, revision);
    run->time = (int64_t)(date_ms / 1e3);
    run->is_dated_by_commit = true;
    run->device = reader_keep(reader, json_get_text(machine, "machine"));
    g_autofree char *old_name = name_old_environment(root);
    run->variant = reader_keep(reader, json_get_text_or(root, "env_name", old_name));

    /* One name can stand for a pool of unlike machines, or for an interpreter that was upgraded in place. */
    const char *cpu = json_get_text_or(machine, "cpu", ""), *python = json_get_text_or(root, "python", "");
    g_autoptr(GString) method = g_string_new("import/asv");
    if (run->variant && g_ascii_isdigit(*python) && !strstr(run->variant, python))
        g_string_append_printf(method, " with Python %s", python);
    if (*cpu)
        g_string_append_printf(method, " on %s", cpu);
    run->method = reader_keep(reader, method->str);

    reader_copy_fact(run->environment, "host", machine, "machine");
    reader_copy_fact(run->environment, "architecture", machine, "arch");
    reader_copy_fact(run->environment, "cpus", machine, "num_cpu");
    reader_copy_facts(run->environment, machine, (const char *const[]){ "cpu", "os", "ram", NULL });
    reader_copy_fact(run->environment, "python", root, "python");
    if (json_object_size(json_object_get(root, "requirements")))
        reader_copy_fact(run->environment, "packages", root, "requirements");
    if (json_object_size(json_object_get(root, "env_vars")))
        reader_copy_fact(run->environment, "env", root, "env_vars");
    return true;
}

static bool read_results(Reader *reader, json_t *root, const AsvFolder *folder, GError **error)
{
    const json_t *columns = json_object_get(root, "result_columns");
    int64_t version = json_get_int(root, "version");
    if (version > 2)
        return reader_expected(reader, root, "version", "1 or 2, the known versions of asv's format", error);
    if (version == 2 && !json_is_array(columns))
        return reader_expected(reader, root, "result_columns", "a list", error);
    ResultRun *run = reader_add_run(reader, 0);
    if (!read_header(reader, run, root, folder, error))
        return false;
    json_t *results = json_object_get(root, "results"), *value;
    const char *name;
    reader_at(reader, "results");
    json_object_foreach(results, name, value) {
        if (!*name || (columns && !json_is_array(value)))
            return reader_expected(reader, results, name, "a named list", error);
        Entry entry = columns ? entry_of_row(name, value, columns) : entry_of_version_1(name, value, root);
        if (!read_entry(reader, run, &entry, json_object_get(folder->benchmarks, name), error))
            return false;
    }
    return run->cases->len || fail_empty(error, "%s: asv ran no benchmark for this file", reader->path);
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    if (!is_result_file(root)) {
        g_set_error(error, COMPANION_FILE_ERROR, ERROR_INPUT,
                    "%s: this file of asv's has no results: import the folder that it is in", reader->path);
        return false;
    }
    g_auto(AsvFolder) own = { 0 };
    AsvFolder *folder = reader->options.asv_folder ? reader->options.asv_folder : &own;
    if (!asv_folder_enter(folder, reader->path, error))
        return false;
    /* A file that was read apart from its folder lacked names and units, so it is worth reading again. */
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reader->text->str, -1);
    g_autofree char *digest = g_strconcat(sum, folder->benchmarks ? "" : " apart", NULL);
    reader->file->digest = reader_keep(reader, digest);
    return read_results(reader, root, folder, error);
}

const ResultFormat asv_format = { .name = "asv", .recognise = recognise, .read = read_file };
