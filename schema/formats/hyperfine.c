/* hyperfine. */
#include "schema/formats/reader.h"

static bool recognise(const json_t *root)
{
    const json_t *results = json_object_get(root, "results");
    return json_is_array(results) &&
           (json_array_size(results) == 0 || json_object_get(json_array_get(results, 0), "command"));
}

/* With --ignore-failure, runs that failed are timed like the rest. */
static char *describe_failures(const json_t *codes)
{
    size_t failures = 0, count = json_array_size(codes);
    const json_t *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const json_t *code = json_array_get(codes, i);
        if (!json_is_number(code) || json_number_value(code) != 0) {
            last = code;
            failures++;
        }
    }
    if (!last)
        return NULL;
    if (!json_is_number(last))
        return g_strdup_printf("%zu of %zu runs failed, without an exit status", failures, count);
    return g_strdup_printf("%zu of %zu runs failed, with exit status %.0f", failures, count,
                           json_number_value(last));
}

static bool read_result(Reader *reader, ResultRun *run, const json_t *result, GError **error)
{
    static const char *const times[] = { "median", "min", "max", "stddev", "user", "system" };
    const char *command = reader_text(reader, result, "command", error);
    double mean;
    if (!command || !reader_number(reader, result, "mean", &mean, error))
        return false;
    Case *id = case_new(command);
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(result, "parameters"), name, value)
        if (json_is_string(value))
            case_add_value(id, name, json_string_value(value), false);
    ResultCase *self = reader_add_case(reader, run, id);
    g_autofree char *failures = describe_failures(json_object_get(result, "exit_codes"));
    if (failures) {
        reader_set_outcome(reader, self, PARITY_ERROR, failures);
        return true;
    }
    reader_add_time(reader, self, mean * 1e9, json_get_number(result, "stddev") * 1e9);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        reader_add_member(reader, self, result, times[i], "ns", 1e9);
    reader_add_samples(self, json_object_get(result, "times"), 1e9);
    double peak_bytes = 0;
    size_t index;
    json_array_foreach(json_object_get(result, "memory_usage_byte"), index, value)
        peak_bytes = MAX(peak_bytes, json_number_value(value));
    if (peak_bytes > 0)
        reader_add_figure(reader, self, "memory_usage_byte", "bytes", peak_bytes);
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    return reader_each(reader, reader_add_run(reader, 0), root, "results", read_result, error);
}

const ResultFormat hyperfine_format = { .name = "hyperfine", .recognise = recognise, .read = read_file };
