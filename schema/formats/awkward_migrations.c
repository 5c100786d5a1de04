/* awkward-matrix's cuda_migrations: the reports of its two harnesses, and their comparisons. */
#include "schema/formats/awkward.h"
#include "schema/formats/decode.h"
#include "schema/util/text.h"

bool awkward_migrations_recognise(const json_t *root)
{
    return (json_is_array(json_object_get(root, "measurements")) && json_object_get(root, "environment")) ||
           (json_is_array(json_object_get(root, "cases")) && json_object_get(root, "baseline_sha"));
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

static bool read_measurement(Reader *reader, ResultRun *run, const char *name, const json_t *entry,
                             GError **error)
{
    ResultCase *self = reader_add_case(reader, run, split_case(name, (const char *[]){ "rows", "width" }, 2));
    if (!awkward_read_status(reader, self, entry, error))
        return false;
    if (!awkward_is_timed(self))
        return true;
    if (!awkward_read_times(reader, self, entry, error))
        return false;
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
        if (!name)
            return false;
        ResultCase *self = reader_add_case(reader, run, split_case(name, (const char *[]){ "n" }, 1));
        if (!awkward_read_status(reader, self, entry, error))
            return false;
        if (self->parity == PARITY_ERROR)
            self->parity = PARITY_FAILED;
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
        if (streq(sides[side][0], "candidate") &&
            json_is_false(json_object_get(root, "candidate_parity_passed")))
            reader_set_outcome(reader, reader_add_case(reader, run, case_new("fixtures")), PARITY_FAILED,
                               "some of the kernels' fixtures failed: the candidate's own report names them");
    }
    return true;
}

bool awkward_migrations_read(Reader *reader, json_t *root, GError **error)
{
    return json_object_get(root, "baseline_sha") ? read_comparison(reader, root, error)
                                                 : read_report(reader, root, error);
}
