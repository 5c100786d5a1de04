/* awkward-matrix's highlevel: public functions on the CPU, in several releases. Each release is a job. */
#include "schema/formats/awkward.h"
#include "schema/formats/decode.h"
#include "schema/util/robust.h"

bool awkward_releases_recognise(const json_t *root)
{
    return json_is_array(json_object_get(root, "releases")) && json_object_get(root, "schema_version");
}

/* Each trial is a process of its own, which may have failed. */
static void add_memory(Reader *reader, ResultCase *self, const json_t *trials, const char *key)
{
    g_autofree double *values = g_new(double, json_array_size(trials));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *value = json_object_get(json_object_get(json_array_get(trials, i), "sample"), key);
        if (json_is_number(value))
            values[count++] = json_number_value(value);
    }
    g_autofree char *metric = g_strconcat("memory/", key, NULL);
    if (count)
        reader_add_figure(reader, self, metric, "bytes", robust_median(values, count));
}

static const char *first_failure(const json_t *trials)
{
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (json_get_text(json_array_get(trials, i), "detail"))
            return json_get_text(json_array_get(trials, i), "detail");
    return NULL;
}

static bool read_result(Reader *reader, ResultRun *run, const json_t *result, GError **error)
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
    if (!awkward_read_status(reader, self, result, error))
        return false;
    if (!awkward_is_timed(self))
        return true;
    const json_t *timing = json_object_get(result, "timing"), *memory = json_object_get(result, "memory");
    if (!json_is_array(json_object_get(timing, "samples_ns")))
        return reader_expected(reader, timing, "samples_ns", "an array", error);
    reader_add_samples(self, json_object_get(timing, "samples_ns"), 1);
    reader_add_time_from_samples(reader, self);
    add_memory(reader, self, memory, "delta_bytes");
    add_memory(reader, self, memory, "peak_bytes");
    const char *failure = first_failure(json_object_get(timing, "batches"));
    self->detail = reader_keep(reader, failure ? failure : first_failure(memory));
    return true;
}

static void read_environment(Reader *reader, ResultRun *run, const json_t *release)
{
    static const char *const facts[] = { "awkward",  "awkward_cpp", "python",  "implementation",
                                         "platform", "machine",     "packages" };
    run->revision =
        reader_keep(reader, json_get_text_or(release, "source_commit", json_get_text(release, "awkward")));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        reader_copy_fact(run->environment, facts[i], release, facts[i]);
    reader_copy_fact(run->environment, "variables", release, "threads");
}

bool awkward_releases_read(Reader *reader, json_t *root, GError **error)
{
    if (json_get_int(root, "schema_version") != 1)
        return reader_expected(reader, root, "schema_version", "1", error);
    json_t *release, *result;
    size_t position, index;
    json_array_foreach(json_object_get(root, "releases"), position, release) {
        ResultRun *run = reader_add_run(reader, (guint)position);
        read_environment(reader, run, release);
        reader_copy_fact(run->environment, "settings", root, "settings");
        json_array_foreach(json_object_get(release, "results"), index, result) {
            reader_at(reader, "releases[%zu].results[%zu]", position, index);
            if (!read_result(reader, run, result, error))
                return false;
        }
    }
    return true;
}
