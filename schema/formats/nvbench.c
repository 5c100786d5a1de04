/* nvbench, in both layouts. Where 1.0.0 has a list of named items, the unversioned layout has an object. */
#include "schema/formats/nvbench.h"

#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static const struct {
    const char *title, *tag;
} old_titles[] = {
    { "Number of Samples (Cold)", "nv/cold/sample_size" },
    { "Average CPU Time (Cold)", "nv/cold/time/cpu/mean" },
    { "CPU Relative Standard Deviation (Cold)", "nv/cold/time/cpu/stdev/relative" },
    { "Average GPU Time (Cold)", "nv/cold/time/gpu/mean" },
    { "GPU Relative Standard Deviation (Cold)", "nv/cold/time/gpu/stdev/relative" },
    { "Element Throughput", "nv/cold/bw/item_rate" },
    { "Average Global Memory Throughput", "nv/cold/bw/global/bytes_per_second" },
    { "Percent Peak Global Memory Throughput", "nv/cold/bw/global/utilization" },
    { "Average GPU Time (Batch)", "nv/batch/time/gpu/mean" },
    { "Number of Samples (Batch)", "nv/batch/sample_size" },
};

static const struct {
    const char *hint, *unit;
    double scale;
} hints[] = {
    { "duration", "ns", 1e9 },     { "percentage", "fraction", 1 }, { "bytes", "bytes", 1 },
    { "byte_rate", "bytes/s", 1 }, { "item_rate", "items/s", 1 },   { "sample_size", "count", 1 },
    { "frequency", "Hz", 1 },
};

/* The first of these that a state has is its main time. */
static const struct {
    const char *mean, *noise, *samples;
} timings[] = {
    { "nv/cold/time/gpu/mean", "nv/cold/time/gpu/stdev/relative", "nv/json/bin:nv/cold/sample_times" },
    { "nv/cpu_only/time/cpu/mean", "nv/cpu_only/time/cpu/stdev/relative",
      "nv/json/bin:nv/cpu_only/sample_times" },
    { "nv/batch/time/gpu/mean", "", "" },
};

static bool recognise(const json_t *root)
{
    return json_object_get(root, "devices") && json_object_get(root, "benchmarks") &&
           !json_is_object(json_object_get(root, "benchmarks"));
}

/* Either layout's items, by their member `key`. */
static json_t *by_name(json_t *items, const char *key)
{
    if (json_is_object(items))
        return json_incref(items);
    json_t *named = json_object(), *item;
    size_t index;
    json_array_foreach(items, index, item)
        if (json_get_text(item, key))
            json_object_set(named, json_get_text(item, key), item);
    return named;
}

/* 1.0.0 writes numbers as strings. False for other text. */
static bool number_of(const json_t *item, double *number)
{
    const json_t *value = json_object_get(item, "value");
    *number = decode_number(value);
    if (decode_is_number(value) || json_is_null(value))
        return true;
    char *end = NULL;
    if (json_string_length(value))
        *number = g_ascii_strtod(json_string_value(value), &end);
    return end && !*end;
}

/* By tag, each summary's data by name. */
static json_t *summaries_of(const json_t *state)
{
    g_autoptr(json_t) given = by_name(json_object_get(state, "summaries"), "tag");
    json_t *summaries = json_object(), *summary;
    const char *tag;
    json_object_foreach(given, tag, summary) {
        bool old = !json_object_get(summary, "tag");
        json_t *data = by_name(old ? summary : json_object_get(summary, "data"), "name");
        const char *name = tag;
        if (json_get_text(summary, "hint") && !old)
            json_object_set_new(data, "hint", json_pack("{ss}", "value", json_get_text(summary, "hint")));
        for (size_t i = 0; old && i < G_N_ELEMENTS(old_titles); i++)
            if (streq(tag, old_titles[i].title))
                name = old_titles[i].tag;
        json_object_set_new(summaries, name, data);
    }
    return summaries;
}

static void add_summary(Reader *reader, ResultCase *self, const char *tag, const json_t *data)
{
    const json_t *item = json_object_get(data, "value");
    const char *hint = json_get_text(json_object_get(data, "hint"), "value"), *unit = "";
    double value;
    if (streq(json_get_text(item, "type"), "string") || !number_of(item, &value))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (streq(hint, hints[i].hint)) {
            unit = hints[i].unit;
            value *= hints[i].scale;
        }
    }
    Figure *figure = reader_add_figure(reader, self, tag, unit, value);
    if (g_str_has_suffix(tag, "/utilization"))
        figure->better = BETTER_HIGHER;
}

/* Older writers give the path as it was on the command line, which ends like the one that is sought. */
static char *find_samples(const char *json_path, const char *name)
{
    g_autofree char *dir = g_path_get_dirname(json_path);
    g_autofree char *root = realpath(dir, NULL);
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *last_folder = g_path_get_basename(folder);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *tail = g_build_filename(last_folder, base, NULL);
    const char *candidates[] = { name, tail };
    for (size_t i = 0; root && i < G_N_ELEMENTS(candidates); i++) {
        g_autofree char *path = g_build_filename(root, candidates[i], NULL);
        g_autofree char *real = fs_is_confined(candidates[i]) ? realpath(path, NULL) : NULL;
        if (real && g_str_has_prefix(real, root) && (real[strlen(root)] == '/' || !root[1]) &&
            g_file_test(real, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&real);
    }
    return NULL;
}

/* Little-endian float32, in seconds. The summaries stand without them, so a problem is only noted. */
static void read_samples(Reader *reader, ResultCase *self, const json_t *data)
{
    const char *name = json_get_text(json_object_get(data, "filename"), "value");
    double count;
    if (!name || !number_of(json_object_get(data, "size"), &count))
        return;
    g_autofree char *path = find_samples(reader->path, name);
    g_autofree char *bytes = NULL;
    size_t size;
    if (!path || (double)fs_size(path) != count * 4 || !g_file_get_contents(path, &bytes, &size, NULL)) {
        g_autofree char *detail =
            path ? g_strdup_printf("no samples: %s does not hold %.0f of them", name, count)
                 : g_strdup_printf("no samples: %s is not in the result file's folder", name);
        self->detail = reader_keep(reader, detail);
        return;
    }
    for (size_t at = 0; at + 4 <= size; at += 4) {
        union {
            uint32_t bits;
            float seconds;
        } sample;
        memcpy(&sample.bits, bytes + at, 4);
        sample.bits = GUINT32_FROM_LE(sample.bits);
        reader_add_sample(self, (double)sample.seconds * 1e9);
    }
}

static bool read_summaries(Reader *reader, ResultCase *self, const json_t *state, GError **error)
{
    g_autoptr(json_t) summaries = summaries_of(state);
    for (size_t i = 0; i < G_N_ELEMENTS(timings) && !self->figures->len; i++) {
        const json_t *mean = json_object_get(summaries, timings[i].mean);
        double seconds, noise;
        if (!mean)
            continue;
        if (!number_of(json_object_get(mean, "value"), &seconds))
            return reader_expected(reader, json_object_get(mean, "value"), "value", "a time", error);
        if (!number_of(json_object_get(json_object_get(summaries, timings[i].noise), "value"), &noise))
            noise = NAN;
        reader_add_time(reader, self, seconds * 1e9, noise * seconds * 1e9);
        read_samples(reader, self, json_object_get(summaries, timings[i].samples));
    }
    const char *tag;
    json_t *data;
    json_object_foreach(summaries, tag, data)
        add_summary(reader, self, tag, data);
    return true;
}

double nvbench_summary(const json_t *state, const char *tag)
{
    g_autoptr(json_t) summaries = summaries_of(state);
    double value;
    return number_of(json_object_get(json_object_get(summaries, tag), "value"), &value) ? value : NAN;
}

Case *nvbench_state_case(const char *benchmark, const json_t *state)
{
    Case *id = case_new(benchmark);
    g_autoptr(json_t) axes = by_name(json_object_get(state, "axis_values"), "name");
    const char *axis;
    json_t *item;
    json_object_foreach(axes, axis, item) {
        const json_t *value = json_object_get(item, "value");
        const char *type = json_get_text(item, "type");
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        double number;
        g_autofree char *written = json_is_string(value) ? NULL : decode_describe(value);
        const char *text = written ? written : json_string_value(value);
        /* 0.1 is written 0.10000000000000001. */
        if (streq(type, "float64") && number_of(item, &number))
            text = g_ascii_formatd(digits, sizeof digits, "%.15g", number);
        case_add_value(id, axis, text, streq(type, "int64") && text_is_integer(text));
    }
    return id;
}

/* As a state has it. A type is a string there. */
static json_t *axis_value(const json_t *axis, const json_t *listed)
{
    const json_t *value = json_object_get(listed, "value");
    g_autofree char *number = json_is_number(value) ? decode_to_text(value) : NULL;
    return json_pack("{ss ss ss}", "name", json_get_text_or(axis, "name", ""), "type",
                     number ? json_get_text_or(axis, "type", "") : "string", "value",
                     number ? number : json_get_text_or(listed, "input_string", ""));
}

/* Takes `states`, and returns each of them with each of the axis's values. */
static json_t *multiply(json_t *states, const json_t *axis)
{
    json_t *product = json_array(), *value, *state;
    size_t index, place;
    json_array_foreach(json_object_get(axis, "values"), index, value) {
        json_array_foreach(states, place, state) {
            if (json_array_size(product) > SPEC_MAX_CASES)
                break;
            json_t *values = json_copy(json_object_get(state, "axis_values"));
            json_array_append_new(values, axis_value(axis, value));
            json_array_append_new(product, json_pack("{so}", "axis_values", values));
        }
    }
    json_decref(states);
    return product;
}

/* Type axes come first in a benchmark, as they do in its states. */
json_t *nvbench_expand_list(const char *printed)
{
    const char *start = strstr(printed, "{\n  \"benchmarks\""), *end = start ? strstr(start, "\n}") : NULL;
    g_autofree char *text = end ? g_strndup(start, (size_t)(end - start) + 2) : NULL;
    g_autoptr(json_t) root = text ? decode_json("", 1, text, strlen(text), NULL) : NULL;
    json_t *benchmarks = json_object_get(root, "benchmarks"), *benchmark, *axis;
    size_t index, place, count = 0;
    json_array_foreach(benchmarks, index, benchmark) {
        json_t *states = json_pack("[{s[]}]", "axis_values");
        json_array_foreach(json_object_get(benchmark, "axes"), place, axis)
            states = multiply(states, axis);
        count += json_array_size(states);
        json_object_set_new(benchmark, "states", states);
        if (count > SPEC_MAX_CASES)
            return NULL;
    }
    return json_is_array(benchmarks) ? json_incref(benchmarks) : NULL;
}

static ResultRun *add_run(Reader *reader, const json_t *root, json_t *device)
{
    const json_t *meta = json_object_get(root, "meta");
    ResultRun *run = reader_add_run(reader, 0);
    run->name = reader_program_name(reader, json_text_at(json_object_get(meta, "argv"), 0));
    run->device = reader_keep(reader, json_get_text(device, "name"));
    if (json_is_object(device))
        json_object_set_new(run->environment, "gpu", json_copy(device));
    /* Its git fields describe nvbench, not the project that was measured. */
    reader_copy_fact(run->environment, "nvbench",
                     json_object_get(json_object_get(meta, "version"), "nvbench"), "string");
    return run;
}

/* The runs are in the order of `devices`, followed by one for states that used none. */
static bool read_state(Reader *reader, const json_t *devices, const char *benchmark, const json_t *state,
                       GError **error)
{
    const json_t *device = json_object_get(state, "device");
    size_t index = 0;
    while (index < json_array_size(devices) &&
           !json_equal(device, json_object_get(json_array_get(devices, index), "id")))
        index++;
    if (!json_is_object(state) ||
        (json_is_integer(device) && json_integer_value(device) >= 0 && index == json_array_size(devices)))
        return reader_expected(reader, state, "device", "the id of one of \"devices\"", error);
    ResultCase *self =
        reader_add_case(reader, reader->file->runs->pdata[index], nvbench_state_case(benchmark, state));
    if (!json_get_bool(state, "is_skipped"))
        return read_summaries(reader, self, state, error);
    /* nvbench reports an exception as a skip. */
    const char *reason = json_get_text_or(state, "skip_reason", "");
    reader_set_outcome(reader, self,
                       g_str_has_prefix(reason, "Unexpected error") ? PARITY_ERROR : PARITY_SKIPPED, reason);
    return true;
}

static bool read_benchmark(Reader *reader, const json_t *root, size_t position, GError **error)
{
    const json_t *benchmark = json_array_get(json_object_get(root, "benchmarks"), position);
    const json_t *devices = json_object_get(root, "devices");
    reader_at(reader, "benchmarks[%zu]", position);
    const char *name = reader_text(reader, benchmark, "name", error), *key;
    json_t *states = json_object_get(benchmark, "states"), *state;
    size_t index;
    if (!name)
        return false;
    if (!json_is_array(states) && !json_is_object(states) && !json_is_null(states))
        return reader_expected(reader, benchmark, "states", "a list", error);
    json_array_foreach(states, index, state) {
        reader_at(reader, "benchmarks[%zu].states[%zu]", position, index);
        if (!read_state(reader, devices, name, state, error))
            return false;
    }
    json_object_foreach(states, key, state) {
        reader_at(reader, "benchmarks[%zu].states.%s", position, key);
        if (!read_state(reader, devices, name, state, error))
            return false;
    }
    return true;
}

static bool share_a_name(const Reader *reader, const ResultRun *run, const ResultRun *other)
{
    EACH(const ResultCase, result, run->cases)
        if (g_hash_table_contains(g_hash_table_lookup(reader->names, other), result->id->name))
            return true;
    return false;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    const json_t *devices = json_object_get(root, "devices");
    for (size_t i = 0; i <= json_array_size(devices); i++)
        add_run(reader, root, json_array_get(devices, i));
    for (size_t i = 0; i < json_array_size(json_object_get(root, "benchmarks")); i++)
        if (!read_benchmark(reader, root, i, error))
            return false;
    guint used = 0;
    ResultRun *lone = NULL, *host = reader->file->runs->pdata[json_array_size(devices)];
    EACH(ResultRun, run, reader->file->runs) {
        used += run->cases->len > 0;
        lone = run->cases->len && run != host ? run : lone;
    }
    /* Beside one device, what ran on the host is part of the same run. */
    if (used == 2 && host->cases->len && !share_a_name(reader, host, lone)) {
        while (host->cases->len)
            g_ptr_array_add(lone->cases, g_ptr_array_steal_index(host->cases, 0));
        used = 1;
    }
    EACH(ResultRun, run, reader->file->runs) {
        g_autofree char *variant = g_strdup_printf("device%" G_GINT64_FORMAT,
                                                   json_get_int(json_array_get(devices, run_index), "id"));
        if (used > 1)
            run->variant = reader_keep(reader, run_index < json_array_size(devices) ? variant : "host");
    }
    return true;
}

const ResultFormat nvbench_format = { .name = "nvbench", .recognise = recognise, .read = read_file };
