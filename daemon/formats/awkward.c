/* awkward-matrix: the reports of its two CUDA harnesses, their comparisons, and its CPU measurements. */

#include "daemon/formats/decode.h"
#include "daemon/formats/reader.h"
#include "schema/util/text.h"

bool awkward_recognise(const json_t *root)
{
    return (json_is_array(json_object_get(root, "measurements")) && json_object_get(root, "environment")) ||
           (json_is_array(json_object_get(root, "cases")) && json_object_get(root, "baseline_sha")) ||
           (json_is_array(json_object_get(root, "releases")) && json_object_get(root, "schema_version"));
}

/* NAME:ROWS:WIDTH, or SPECIALIZATION:N. */
static Case *split_case(const char *name, const char *const *axes, guint count)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", -1);
    if (g_strv_length(parts) != count + 1 || !*parts[0])
        return case_new(name);
    Case *id = case_new(parts[0]);
    for (guint i = 0; i < count; i++)
        case_add_value(id, axes[i], parts[i + 1], text_is_integer(parts[i + 1]));
    return id;
}

static void add_counters(Reader *reader, ResultCase *self, const char *prefix, json_t *counters)
{
    const char *key;
    json_t *value;
    json_object_foreach(counters, key, value) {
        g_autofree char *name = g_strjoin("/", prefix, key, NULL);
        if (decode_is_number(value))
            reader_add_figure(reader, self, name, metric_unit(key), decode_number(value))->better =
                BETTER_LOWER;
    }
}

static bool read_status(Reader *reader, ResultCase *self, const json_t *entry, GError **error)
{
    const char *status = reader_text(reader, entry, "status", error);
    if (!status)
        return false;
    const char *detail = json_get_text_or(entry, "error", json_get_text_or(entry, "failure", status));
    if (streq(status, "passed") || streq(status, "ok"))
        self->parity = streq(status, "ok") ? PARITY_UNCHECKED : PARITY_PASSED;
    else if (g_str_has_suffix(status, "failed"))
        reader_set_outcome(reader, self, PARITY_FAILED, detail);
    else
        reader_set_outcome(reader, self, strstr(status, "error") ? PARITY_ERROR : PARITY_SKIPPED, detail);
    return true;
}

static bool is_timed(const ResultCase *self)
{
    return self->parity == PARITY_PASSED || self->parity == PARITY_UNCHECKED;
}

static bool read_measurement(Reader *reader, ResultRun *run, const char *name, const json_t *entry,
                             GError **error)
{
    ResultCase *self = reader_add_case(reader, run, split_case(name, (const char *[]){ "rows", "width" }, 2));
    const json_t *median = json_object_get(entry, "median"), *samples = json_object_get(entry, "samples");
    const char *key = json_object_get(median, "completion_us") ? "completion_us" : "total_us";
    double time_us;
    if (!read_status(reader, self, entry, error))
        return false;
    if (!is_timed(self))
        return true;
    if (!reader_number(reader, median, key, &time_us, error))
        return false;
    for (size_t i = 0; i < json_array_size(samples); i++)
        reader_add_sample(self, json_get_number(json_array_get(samples, i), key) * 1e3);
    reader_add_time(reader, self, time_us * 1e3, reader_sample_deviation(self));
    if (json_object_get(median, "host_us"))
        reader_add_figure(reader, self, "host_ns", "ns", json_get_number(median, "host_us") * 1e3);
    if (json_object_get(median, "stream_us"))
        reader_add_figure(reader, self, "stream_ns", "ns", json_get_number(median, "stream_us") * 1e3);
    json_t *trace = json_object_get(entry, "cuda_trace");
    add_counters(reader, self, "cupy_pool", json_object_get(entry, "cupy_pool"));
    add_counters(reader, self, "cuda_trace", trace);
    if (!json_is_false(json_object_get(json_object_get(trace, "driver_memory"), "complete")))
        add_counters(reader, self, "driver_memory", json_object_get(trace, "driver_memory"));
    return true;
}

static void read_environment(Reader *reader, ResultRun *run, const json_t *root)
{
    static const char *const facts[][2] = {
        { "gpu", "device" },
        { "python", "python" },
        { "packages", "packages" },
        { "cuda_runtime", "cuda_runtime" },
        { "cuda_driver", "cuda_driver" },
        { "variables", "execution_environment" },
        { "library_sha256", "native_library_sha256" },
    };
    const json_t *environment = json_object_get(root, "environment");
    run->revision = reader_keep(reader, json_get_text(environment, "git_sha"));
    run->device = reader_keep(reader, json_get_text(json_object_get(environment, "device"), "name"));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        reader_copy_fact(run->environment, facts[i][0], environment, facts[i][1]);
    reader_copy_fact(run->environment, "settings", root, "settings");
    reader_copy_fact(run->environment, "workload_sha256", root, "contract_hash");
    reader_copy_fact(run->environment, "workload_sha256", json_object_get(root, "settings"),
                     "harness_sha256");
}

static bool read_report(Reader *reader, const json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    read_environment(reader, run, root);
    json_t *entry;
    size_t index;
    json_array_foreach(json_object_get(root, "parity"), index, entry) {
        reader_at(reader, "parity[%zu]", index);
        const char *name = reader_text(reader, entry, "case", error);
        if (!name ||
            !read_status(reader, reader_add_case(reader, run, split_case(name, (const char *[]){ "n" }, 1)),
                         entry, error))
            return false;
    }
    json_array_foreach(json_object_get(root, "measurements"), index, entry) {
        reader_at(reader, "measurements[%zu]", index);
        const char *name = reader_text(reader, entry, "case", error);
        if (!name || !read_measurement(reader, run, name, entry, error))
            return false;
    }
    return true;
}

/* Its two sides were not measured together, so each is a job. */
static bool read_comparison(Reader *reader, const json_t *root, GError **error)
{
    static const char *const sides[][2] = { { "baseline", "baseline_sha" },
                                            { "candidate", "candidate_sha" } };
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++) {
        ResultRun *run = reader_add_run(reader, side);
        run->revision = reader_keep(reader, json_get_text(root, sides[side][1]));
        json_t *entry;
        size_t index;
        json_array_foreach(json_object_get(root, "cases"), index, entry) {
            const json_t *measurement = json_object_get(entry, sides[side][0]);
            reader_at(reader, "cases[%zu].%s", index, sides[side][0]);
            const char *name =
                reader_text(reader, json_get_text(entry, "case") ? entry : measurement, "case", error);
            if (!name || !read_measurement(reader, run, name, measurement, error))
                return false;
        }
    }
    return true;
}

static bool read_cpu_result(Reader *reader, ResultRun *run, const json_t *result, GError **error)
{
    const char *api = reader_text(reader, result, "api", error);
    if (!api)
        return false;
    Case *id = case_new(api);
    const json_t *size = json_object_get(result, "size");
    g_autofree char *number = json_is_number(size) ? json_to_line(size) : NULL;
    if (number || json_is_string(size))
        case_add_value(id, "size", number ? number : json_string_value(size), json_is_integer(size));
    ResultCase *self = reader_add_case(reader, run, id);
    if (!read_status(reader, self, result, error))
        return false;
    if (is_timed(self)) {
        reader_add_samples(self, json_object_get(json_object_get(result, "timing"), "samples_ns"), 1);
        reader_add_time_from_samples(reader, self);
        add_counters(reader, self, "memory", json_object_get(result, "memory"));
    }
    return true;
}

static bool read_releases(Reader *reader, const json_t *root, GError **error)
{
    json_t *release, *result;
    size_t position, index;
    json_array_foreach(json_object_get(root, "releases"), position, release) {
        ResultRun *run = reader_add_run(reader, (guint)position);
        run->revision = reader_keep(reader, json_get_text(release, "version"));
        reader_copy_fact(run->environment, "settings", root, "settings");
        json_array_foreach(json_object_get(release, "results"), index, result) {
            reader_at(reader, "releases[%zu].results[%zu]", position, index);
            if (!read_cpu_result(reader, run, result, error))
                return false;
        }
    }
    return true;
}

bool awkward_read(Reader *reader, json_t *root, GError **error)
{
    if (json_object_get(root, "releases"))
        return read_releases(reader, root, error);
    return json_object_get(root, "baseline_sha") ? read_comparison(reader, root, error)
                                                 : read_report(reader, root, error);
}
