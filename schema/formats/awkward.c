/* The reports of awkward-matrix's three harnesses. */
#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/robust.h"
#include "schema/util/text.h"

/* A plain `failed` is an exception, but in a list of parity checks. */
static const struct {
    const char *word;
    Parity parity;
} statuses[] = {
    { "passed", PARITY_PASSED },           { "measured", PARITY_UNCHECKED },
    { "partial", PARITY_UNCHECKED },       { "parity-failed", PARITY_FAILED },
    { "parity_failed", PARITY_FAILED },    { "failed", PARITY_ERROR },
    { "absent", PARITY_MISSING },          { "missing", PARITY_MISSING },
    { "unavailable", PARITY_MISSING },     { "missing_case", PARITY_SKIPPED },
    { "missing_fixture", PARITY_SKIPPED },
};

static const char *find_reason(const json_t *entry)
{
    const char *reasons[] = {
        json_get_text(entry, "error"),
        json_get_text(json_object_get(entry, "error"), "message"),
        json_get_text(entry, "failure"),
        json_get_text(entry, "reason"),
        json_get_text(json_object_get(entry, "timing"), "detail"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reasons[i])
            return reasons[i];
    return json_get_text(entry, "status");
}

/* Sets the case's parity from the entry's `status`, and its detail from whatever says why. */
static bool read_status(Reader *reader, ResultCase *self, const json_t *entry, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        if (!streq(json_get_text(entry, "status"), statuses[i].word))
            continue;
        self->parity = statuses[i].parity;
        if (!parity_is_sound(self->parity))
            reader_set_outcome(reader, self, self->parity, find_reason(entry));
        return true;
    }
    return reader_expected(reader, entry, "status", "a word such as passed, measured or failed", error);
}

/* Reads the `median` and the `samples` of a CUDA harness's entry. */
static bool read_times(Reader *reader, ResultCase *self, const json_t *entry, GError **error)
{
    const json_t *median = json_object_get(entry, "median"), *samples = json_object_get(entry, "samples");
    const char *key = json_object_get(median, "completion_us") ? "completion_us" : "total_us";
    double time_us;
    if (!reader_number(reader, median, key, &time_us, error))
        return false;
    for (size_t i = 0; i < json_array_size(samples); i++)
        reader_add_sample(self, json_get_number(json_array_get(samples, i), key) * 1e3);
    reader_add_time(reader, self, time_us * 1e3, reader_sample_deviation(self));
    if (json_object_get(median, "host_us"))
        reader_add_figure(reader, self, "host_ns", "ns", json_get_number(median, "host_us") * 1e3);
    if (json_object_get(median, "stream_us"))
        reader_add_figure(reader, self, "stream_ns", "ns", json_get_number(median, "stream_us") * 1e3);
    return true;
}

/* cuda_matrix: the report of one backend (cpu, raw or compute), and the comparison of all three. Each backend
 * is a variant. */

/* kernel/FIXTURE, or operation/NAME/LAYOUT/DTYPE/SHAPE. */
static Case *split_path(const char *name)
{
    static const char *const axes[] = { "layout", "dtype", "shape" };
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    guint count = g_strv_length(parts);
    if (count == 2 && streq(parts[0], "kernel") && *parts[1])
        return case_new(parts[1]);
    if (count != 2 + G_N_ELEMENTS(axes) || !streq(parts[0], "operation") || !*parts[1])
        return case_new(name);
    Case *id = case_new(parts[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++)
        case_add_value(id, axes[i], parts[2 + i], false);
    return id;
}

/* The harness writes Python's spelling of bytes, b'NAME'. */
static const char *device_name(Reader *reader, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    if (length < strlen("b''") || !g_str_has_prefix(text, "b'") || text[length - 1] != '\'')
        return reader_keep(reader, text);
    g_autofree char *name = g_strndup(text + strlen("b'"), length - strlen("b''"));
    return reader_keep(reader, name);
}

static ResultRun *add_backend(Reader *reader, const char *mode, const json_t *environment)
{
    static const char *const facts[] = {
        "python", "platform", "packages", "cuda_runtime", "cuda_driver", NULL
    };
    ResultRun *run = reader_add_run(reader, 0);
    run->variant = reader_keep(reader, mode);
    run->revision = reader_keep(reader, json_get_text(environment, "git_sha"));
    run->dirty = json_get_bool(environment, "git_dirty");
    run->device = device_name(reader, json_get_text(environment, "device"));
    reader_copy_facts(run->environment, environment, facts);
    /* These are what is measured, so two jobs that differ in them can still be compared. */
    json_object_del(json_object_get(run->environment, "packages"), "awkward");
    json_object_del(json_object_get(run->environment, "packages"), "awkward-cpp");
    return run;
}

/* An operation is timed even if it refuses its input. Only two errors are meant to happen. */
static const char *find_refusal(const json_t *entry)
{
    const json_t *errors = json_object_get(entry, "errors");
    for (size_t i = 0; !json_object_get(entry, "kernel") && i < json_array_size(errors); i++) {
        const char *message = json_get_text_or(json_array_get(errors, i), "message", "");
        if (!strstr(message, "index out of range") && !strstr(message, "not regular"))
            return message;
    }
    return NULL;
}

/* `judged` is what the comparison says of the entry's parity, or NULL. */
static bool read_entry(Reader *reader, ResultRun *run, const char *name, const json_t *entry,
                       const json_t *judged, GError **error)
{
    ResultCase *self = reader_add_case(reader, run, split_path(name));
    if (!read_status(reader, self, entry, error))
        return false;
    if (!parity_is_sound(self->parity))
        return true;
    const char *parity = json_get_text(judged, "parity"), *refusal = find_refusal(entry);
    if (streq(parity, "failed"))
        reader_set_outcome(reader, self, PARITY_FAILED, json_get_text(judged, "reason"));
    else if (refusal)
        reader_set_outcome(reader, self, PARITY_SKIPPED, refusal);
    else if (streq(parity, "passed"))
        self->parity = PARITY_PASSED;
    return !parity_is_sound(self->parity) || read_times(reader, self, entry, error);
}

static bool read_own_entry(Reader *reader, ResultRun *run, const json_t *entry, GError **error)
{
    const char *name = reader_text(reader, entry, "id", error);
    return name && read_entry(reader, run, name, entry, NULL, error);
}

static bool read_backend(Reader *reader, const json_t *root, GError **error)
{
    ResultRun *run = add_backend(reader, json_get_text(root, "mode"), json_object_get(root, "environment"));
    reader_copy_fact(run->environment, "workload_sha256", root, "harness_sha256");
    reader_copy_facts(run->environment, root,
                      (const char *[]){ "manifest_sha256", "settings", "complete", NULL });
    return reader_each(reader, run, root, "cases", read_own_entry, error);
}

static bool read_compared(Reader *reader, const json_t *root, const char *mode, GError **error)
{
    ResultRun *run = add_backend(reader, mode, json_object_get(json_object_get(root, "environments"), mode));
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(root, "cases"), index, row) {
        reader_at(reader, "cases[%zu], for %s", index, mode);
        const char *name = reader_text(reader, row, "id", error);
        const json_t *judged = json_object_get(json_object_get(row, "modes"), mode);
        const json_t *entry = judged ? json_object_get(judged, "measurement") : json_object_get(row, mode);
        if (!name || !read_entry(reader, run, name, entry, judged, error))
            return false;
    }
    return true;
}

static bool read_backends(Reader *reader, const json_t *root, GError **error)
{
    if (json_get_int(root, "schema") != 1)
        return reader_expected(reader, root, "schema", "1", error);
    if (json_get_text(root, "mode"))
        return read_backend(reader, root, error);
    return read_compared(reader, root, "cpu", error) && read_compared(reader, root, "raw", error) &&
           read_compared(reader, root, "compute", error);
}

/* cuda_migrations: the reports of its two harnesses, and their comparisons. */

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
    if (!read_status(reader, self, entry, error))
        return false;
    if (!parity_is_sound(self->parity))
        return true;
    if (!read_times(reader, self, entry, error))
        return false;
    json_t *trace = json_object_get(entry, "cuda_trace");
    add_counters(reader, self, "cupy_pool", json_object_get(entry, "cupy_pool"));
    add_counters(reader, self, "cuda_trace", trace);
    if (!json_is_false(json_object_get(json_object_get(trace, "driver_memory"), "complete")))
        add_counters(reader, self, "driver_memory", json_object_get(trace, "driver_memory"));
    return true;
}

static void describe_migration(Reader *reader, ResultRun *run, const json_t *root)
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

static bool read_parity(Reader *reader, ResultRun *run, const json_t *entry, GError **error)
{
    const char *name = reader_text(reader, entry, "case", error);
    if (!name)
        return false;
    ResultCase *self = reader_add_case(reader, run, split_case(name, (const char *[]){ "n" }, 1));
    if (!read_status(reader, self, entry, error))
        return false;
    if (self->parity == PARITY_ERROR)
        self->parity = PARITY_FAILED;
    return true;
}

static bool read_own_measurement(Reader *reader, ResultRun *run, const json_t *entry, GError **error)
{
    const char *name = reader_text(reader, entry, "case", error);
    return name && read_measurement(reader, run, name, entry, error);
}

static bool read_migration(Reader *reader, const json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    describe_migration(reader, run, root);
    return reader_each(reader, run, root, "parity", read_parity, error) &&
           reader_each(reader, run, root, "measurements", read_own_measurement, error);
}

/* Its two variants were not measured together, so each is a job. */
static bool read_revision(Reader *reader, const json_t *root, const char *variant, const char *revision,
                          GError **error)
{
    ResultRun *run = reader_add_run(reader, reader->file->runs->len);
    run->revision = reader_keep(reader, json_get_text(root, revision));
    json_t *entry;
    size_t index;
    json_array_foreach(json_object_get(root, "cases"), index, entry) {
        const json_t *measurement = json_object_get(entry, variant);
        reader_at(reader, "cases[%zu].%s", index, variant);
        const char *name =
            reader_text(reader, json_get_text(entry, "case") ? entry : measurement, "case", error);
        if (!name || !read_measurement(reader, run, name, measurement, error))
            return false;
    }
    return true;
}

static bool read_comparison(Reader *reader, const json_t *root, GError **error)
{
    if (!read_revision(reader, root, "baseline", "baseline_sha", error) ||
        !read_revision(reader, root, "candidate", "candidate_sha", error))
        return false;
    if (json_is_false(json_object_get(root, "candidate_parity_passed")))
        reader_set_outcome(
            reader, reader_add_case(reader, reader->file->runs->pdata[1], case_new("fixtures")),
            PARITY_FAILED, "some of the kernels' fixtures failed: the candidate's own report names them");
    return true;
}

/* highlevel: public functions on the CPU, in several releases. Each release is a job. */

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
    reader_add_axis(id, result, "size");
    ResultCase *self = reader_add_case(reader, run, id);
    if (!read_status(reader, self, result, error))
        return false;
    if (!parity_is_sound(self->parity))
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

static void describe_release(Reader *reader, ResultRun *run, const json_t *release)
{
    static const char *const facts[] = { "awkward",  "awkward_cpp", "python",   "implementation",
                                         "platform", "machine",     "packages", NULL };
    run->revision =
        reader_keep(reader, json_get_text_or(release, "source_commit", json_get_text(release, "awkward")));
    reader_copy_facts(run->environment, release, facts);
    reader_copy_fact(run->environment, "variables", release, "threads");
}

static bool read_releases(Reader *reader, const json_t *root, GError **error)
{
    if (json_get_int(root, "schema_version") != 1)
        return reader_expected(reader, root, "schema_version", "1", error);
    json_t *release, *result;
    size_t position, index;
    json_array_foreach(json_object_get(root, "releases"), position, release) {
        ResultRun *run = reader_add_run(reader, (guint)position);
        describe_release(reader, run, release);
        reader_copy_fact(run->environment, "settings", root, "settings");
        json_array_foreach(json_object_get(release, "results"), index, result) {
            reader_at(reader, "releases[%zu].results[%zu]", position, index);
            if (!read_result(reader, run, result, error))
                return false;
        }
    }
    return true;
}

typedef bool ReadReport(Reader *reader, const json_t *root, GError **error);

static ReadReport *choose_reader(const json_t *root)
{
    bool has_cases = json_is_array(json_object_get(root, "cases"));
    if (has_cases && json_object_get(root, "schema") &&
        (json_get_text(root, "mode") || json_is_object(json_object_get(root, "environments"))))
        return read_backends;
    if (has_cases && json_object_get(root, "baseline_sha"))
        return read_comparison;
    if (json_is_array(json_object_get(root, "measurements")) && json_object_get(root, "environment"))
        return read_migration;
    if (json_is_array(json_object_get(root, "releases")) && json_object_get(root, "schema_version"))
        return read_releases;
    return NULL;
}

static bool recognise(const json_t *root)
{
    return choose_reader(root) != NULL;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    return choose_reader(root)(reader, root, error);
}

const ResultFormat awkward_format = { .name = "awkward-matrix", .recognise = recognise, .read = read_file };
