/* pytest-benchmark. A test that fails after it was timed is listed like any other, so none has passed. */
#include "schema/formats/reader.h"

static bool recognise(const json_t *root)
{
    const json_t *benchmarks = json_object_get(root, "benchmarks");
    return json_is_array(benchmarks) &&
           (json_object_get(root, "machine_info") || json_object_get(json_array_get(benchmarks, 0), "stats"));
}

static void read_header(Reader *reader, ResultRun *run, const json_t *root)
{
    const json_t *machine = json_object_get(root, "machine_info"), *cpu = json_object_get(machine, "cpu");
    const json_t *commit = json_object_get(root, "commit_info");
    const char *revision = json_get_text(commit, "id");
    run->name = reader_keep(reader, json_get_text(commit, "project"));
    run->device = reader_keep(reader, json_get_text_or(cpu, "brand_raw", json_get_text(cpu, "brand")));
    if (!streq(revision, "unversioned") && !streq(revision, "unknown"))
        run->revision = reader_keep(reader, revision);
    run->dirty = run->revision && json_get_bool(commit, "dirty");
    reader_parse_time(json_get_text(root, "datetime"), &run->time);
    reader_copy_fact(run->environment, "host", machine, "node");
    reader_copy_fact(run->environment, "architecture", machine, "machine");
    reader_copy_fact(run->environment, "kernel", machine, "release");
    reader_copy_fact(run->environment, "python", machine, "python_version");
    reader_copy_fact(run->environment, "cpus", cpu, "count");
    reader_copy_fact(run->environment, "pytest_benchmark", root, "version");
}

static bool read_benchmark(Reader *reader, ResultRun *run, const json_t *benchmark, GError **error)
{
    static const char *const times[] = { "min", "max", "mean", "stddev", "q1", "q3" };
    const char *name =
        reader_text(reader, benchmark, json_object_get(benchmark, "fullname") ? "fullname" : "name", error);
    const json_t *stats = name ? reader_object(reader, benchmark, "stats", error) : NULL;
    double median;
    if (!stats || !reader_number(reader, stats, "median", &median, error))
        return false;
    ResultCase *self = reader_add_case(reader, run, reader_named_case(name, "["));
    reader_add_median(reader, self, median * 1e9, json_get_number(stats, "iqr") * 1e9);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        reader_add_member(reader, self, stats, times[i], "ns", 1e9);
    reader_add_member(reader, self, stats, "ops", "calls/s", 1);
    reader_add_samples(self, json_object_get(stats, "data"), 1e9);
    json_t *extra = json_object_get(benchmark, "extra_info"), *value;
    const char *key;
    json_object_foreach(extra, key, value)
        reader_add_member(reader, self, extra, key, "", 1);
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    read_header(reader, run, root);
    return reader_each(reader, run, root, "benchmarks", read_benchmark, error);
}

const ResultFormat pytest_format = { .name = "pytest-benchmark", .recognise = recognise, .read = read_file };
