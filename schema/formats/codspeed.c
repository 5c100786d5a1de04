/* pytest-codspeed. As with pytest-benchmark, a test that fails after it was timed is listed like any other.
 */
#include "schema/formats/reader.h"

static bool recognise(const json_t *root)
{
    const json_t *first = json_array_get(json_object_get(root, "benchmarks"), 0);
    return streq(json_get_text(json_object_get(root, "creator"), "name"), "pytest-codspeed") ||
           json_object_get(json_object_get(first, "stats"), "median_ns");
}

/* The file names a test from the top of its git checkout, and pytest from its root folder, which is where the
 * plugin makes .codspeed/. Returns the way from the one to the other, such as "python/". Outside a
 * checkout, the file has whole paths. */
static char *find_root_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_str_has_suffix(folder, "/.codspeed"))
        return g_strdup("");
    g_autofree char *root = g_path_get_dirname(folder);
    for (const char *end = root + strlen(root); end; end = memrchr(root, '/', (size_t)(end - root))) {
        g_autofree char *marker = g_strdup_printf("%.*s/.git", (int)(end - root), root);
        if (g_file_test(marker, G_FILE_TEST_EXISTS))
            return *end ? g_strconcat(end + 1, "/", NULL) : g_strdup("");
    }
    return g_strconcat(root, "/", NULL);
}

/* results_MILLISECONDS.json. 0 for any other name. */
static int64_t time_of_name(const char *path)
{
    if (!g_regex_match_simple("/results_[0-9]{13}\\.json$", path, G_REGEX_RAW, 0))
        return 0;
    return g_ascii_strtoll(strrchr(path, '_') + 1, NULL, 10) / 1000;
}

static bool read_benchmark(Reader *reader, ResultRun *run, const json_t *benchmark, const char *root_folder,
                           GError **error)
{
    static const char *const times[] = { "min_ns", "max_ns", "mean_ns", "stdev_ns", "q1_ns", "q3_ns" };
    const char *name = reader_text(reader, benchmark, "uri", error);
    const json_t *stats = name ? reader_object(reader, benchmark, "stats", error) : NULL;
    double median_ns;
    if (!stats || !reader_number(reader, stats, "median_ns", &median_ns, error))
        return false;
    if (g_str_has_prefix(name, root_folder) && !streq(name, root_folder))
        name += strlen(root_folder);
    ResultCase *self = reader_add_case(reader, run, reader_named_case(name, "["));
    reader_add_median(reader, self, median_ns,
                      json_get_number(stats, "q3_ns") - json_get_number(stats, "q1_ns"));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        reader_add_member(reader, self, stats, times[i], "ns", 1);
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    const json_t *benchmarks = json_object_get(root, "benchmarks"), *python = json_object_get(root, "python");
    const json_t *configuration = json_object_get(python, "sysconfig");
    if (json_array_size(benchmarks) == 0)
        return fail_empty(
            error,
            "%s: the file has no results: pytest-codspeed writes them only with --codspeed-mode walltime, "
            "and for tests that ran",
            reader->path);
    g_autofree char *path = g_canonicalize_filename(reader->path, NULL);
    g_autofree char *root_folder = find_root_folder(path);
    ResultRun *run = reader_add_run(reader, 0);
    reader->file->written = time_of_name(path);
    reader_copy_fact(run->environment, "python", configuration, "py_version");
    reader_copy_fact(run->environment, "architecture", configuration, "HOST_GNU_TYPE");
    /* Not `packages`, which must be equal in a comparison: the project's own version is among these. */
    reader_copy_fact(run->environment, "dependencies", python, "dependencies");
    for (size_t i = 0; i < json_array_size(benchmarks); i++) {
        reader_at(reader, "benchmarks[%zu]", i);
        if (!read_benchmark(reader, run, json_array_get(benchmarks, i), root_folder, error))
            return false;
    }
    return true;
}

const ResultFormat codspeed_format = { .name = "pytest-codspeed", .recognise = recognise, .read = read_file };
