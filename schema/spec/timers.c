#include "schema/spec/timers.h"

#include "schema/util/lists.h"
#include "schema/util/text.h"

static const Timer google_benchmark = { "Google Benchmark", WORKLOAD_GOOGLE_BENCHMARK },
                   nvbench = { "nvbench", WORKLOAD_NVBENCH }, asv = { "asv", WORKLOAD_ASV },
                   pytest = { "pytest's benchmarks", WORKLOAD_PYTEST },
                   nanobench = { "nanobench", WORKLOAD_HARNESS },
                   catch2 = { "Catch2's benchmarks", WORKLOAD_HARNESS },
                   hyperfine = { "hyperfine", WORKLOAD_HARNESS }, pyperf = { "pyperf", WORKLOAD_HARNESS };

/* Messages and imported symbols, which outlast `strip`. Each is in halves, or our own programs would have it.
 */
static const struct {
    const char *start, *end;
    const Timer *timer;
} marks[] = {
    { "Failed to match any ", "benchmarks against regex", &google_benchmark },
    { "_ZN9benchmark8internal25", "RegisterBenchmarkInternal", &google_benchmark },
    { "_ZN9benchmark22", "RunSpecifiedBenchmarks", &google_benchmark },
    { "NVBench ", "encountered an error", &nvbench },
    { "_ZN7nvbench17", "benchmark_manager3get", &nvbench },
    { "NANOBENCH_", "ENDLESS", &nanobench },
    /* The type that holds a BENCHMARK's body. */
    { "5Catch9Benchmark6Detail17", "BenchmarkFunction5modelIZ", &catch2 },
};

static const struct {
    const char *glob;
    const Timer *timer;
} paths[] = {
    { "*/bin/asv", &asv },
    { "*/asv/commands/run.py", &asv },
    { "*/asv_runner/benchmarks/_base.py", &asv },
    { "*/hyperfine", &hyperfine },
    { "*/pyperf/_runner.py", &pyperf },
};

const Timer *timer_in_binary(const char *path)
{
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    if (size < strlen("\177ELF") ||
        memcmp(g_mapped_file_get_contents(file), "\177ELF", strlen("\177ELF")) != 0)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autofree char *mark = g_strconcat(marks[i].start, marks[i].end, NULL);
        if (memmem(g_mapped_file_get_contents(file), size, mark, strlen(mark)))
            return marks[i].timer;
    }
    return NULL;
}

const Timer *timer_of_path(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (text_matches(paths[i].glob, path))
            return paths[i].timer;
    return NULL;
}

const Timer *timer_in_tests(const char *text)
{
    static const char uses[] =
        "\\bmark\\.(codspeed_)?benchmark\\b|"
        "^[ \\t]*(async )?def \\w+\\(([^)]*[\\s,])?(codspeed_)?benchmark(_weave)?\\s*[,:)]";
    return g_regex_match_simple(uses, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0) ? &pytest : NULL;
}

/* What follows the last operator that starts another command; or NULL, if the shell does more with that than
 * to call it. */
static const char *find_last_call(const char *command)
{
    const char *start = command;
    bool is_plain = true;
    char quote = '\0';
    for (const char *c = command; *c; c++) {
        if (*c == '\\' && quote != '\'' && c[1]) {
            c++;
        } else if (quote) {
            quote = *c == quote ? '\0' : quote;
        } else if (*c == '\'' || *c == '"') {
            quote = *c;
        } else if (*c == ';' || *c == '\n' || (*c == '&' && c > command && c[-1] == '&')) {
            start = c + 1;
            is_plain = true;
        } else if (strchr("|&<>()`#", *c)) {
            is_plain = false;
        }
    }
    return is_plain ? start : NULL;
}

GPtrArray *timer_programs(const char *command)
{
    static const char *const launchers[] = { "chrt",    "env",     "exec",    "nice",
                                             "numactl", "setarch", "taskset", NULL };
    GPtrArray *programs = texts_new();
    g_autofree char *trimmed = g_strchomp(g_strdup(command));
    const char *call = find_last_call(trimmed);
    g_auto(GStrv) words = NULL;
    if (!call || !g_shell_parse_argv(call, NULL, &words, NULL))
        return programs;
    char **word = words;
    while (*word && strchr(*word, '='))
        word++;
    if (*word && !g_strv_contains(launchers, *word))
        texts_add(programs, *word);
    else if (*word)
        for (word++; *word && !g_str_has_suffix(*word, "sh"); word++)
            texts_add(programs, *word);
    return programs;
}

static char *locate(const char *program, const char *dir, const char *search_path)
{
    if (strchr(program, '/'))
        return g_canonicalize_filename(program, dir);
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *from_dir = g_build_filename(*folder, program, NULL);
        g_autofree char *path = g_canonicalize_filename(from_dir, dir);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

const Timer *timer_of_command(const char *command, const char *dir, const char *search_path)
{
    g_autoptr(GPtrArray) programs = timer_programs(command);
    EACH(const char, program, programs) {
        g_autofree char *path = locate(program, dir, search_path);
        if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || access(path, X_OK) < 0)
            continue;
        /* The words after the program are its arguments. */
        return timer_of_path(path) ? timer_of_path(path) : timer_in_binary(path);
    }
    return NULL;
}
