#include "client/lib/ab/recognise.h"

#include "client/lib/sources/listing.h"
#include "schema/spec/suite.h"
#include "schema/spec/timers.h"
#include "schema/util/fs.h"
#include "schema/util/lists.h"

static const char own_benchmark[] =
    "^(async )?def (bench_\\w+\\(\\s*case\\b|cases\\(\\))|\\bcase\\.measure\\(";
static const char asv_benchmark[] = "^(def (time|timeraw|peakmem|mem|track)_\\w|"
                                    "[ \\t]+def (time|timeraw|peakmem|mem|track)_\\w+\\(\\s*self\\b)";

static bool has_line(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

void recognised_clear(Recognised *found)
{
    g_clear_pointer(&found->folder, g_free);
    g_clear_pointer(&found->module, g_free);
}

char *recognise_path(const char *word)
{
    const char *test = strstr(word, "::");
    g_autofree char *name = test ? g_strndup(word, (size_t)(test - word)) : g_strdup(word);
    char *real = g_file_test(name, G_FILE_TEST_IS_DIR) ? realpath(name, NULL) : NULL;
    if (real)
        return real;
    g_autofree char *parent = g_path_get_dirname(name);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *folder = realpath(parent, NULL);
    return folder ? g_build_filename(folder, base, NULL) : g_canonicalize_filename(name, NULL);
}

/* The file may have comments, so it is no JSON. */
static char *read_benchmark_dir(const char *file)
{
    g_autofree char *text = fs_read_trimmed(file);
    if (!text)
        return NULL;
    g_autoptr(GRegex) comments = g_regex_new("(\"(?:\\\\.|[^\"\\\\])*+\")|//[^\\n]*|/\\*.*?\\*/",
                                             G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autofree char *bare = g_regex_replace(comments, text, -1, 0, "\\1", 0, NULL);
    g_auto(GStrv) parts =
        g_regex_split_simple("\"benchmark_dir\"\\s*:\\s*\"([^\"]*)\"", bare ? bare : text, G_REGEX_RAW, 0);
    g_autofree char *folder = g_path_get_dirname(file);
    return g_canonicalize_filename(parts[0] && parts[1] ? parts[1] : "benchmarks", folder);
}

/* The folder that the configuration in `folder` names; or NULL if there is none. */
static char *find_configured(const char *folder)
{
    g_autofree char *plain = g_build_filename(folder, "asv.conf.json", NULL);
    g_autofree char *commented = g_build_filename(folder, "asv.conf.jsonc", NULL);
    return read_benchmark_dir(access(plain, F_OK) == 0 ? plain : commented);
}

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* The asv suite that holds the path: a configured one, or else the nearest folder with a name like
 * "benchmarks"; or NULL. */
static char *find_asv_folder(const char *path, const char *top)
{
    g_autofree char *named = NULL;
    g_autofree char *folder = g_strdup(path);
    while (strlen(folder) > 1) {
        g_autofree char *configured = find_configured(folder);
        if (configured && listing_within(path, configured))
            return g_steal_pointer(&configured);
        if (streq(folder, top))
            break;
        g_autofree char *name = g_path_get_basename(folder);
        if (!named && suite_is_folder_name(name) && g_file_test(folder, G_FILE_TEST_IS_DIR))
            named = g_strdup(folder);
        g_autofree char *parent = g_path_get_dirname(folder);
        set_text(&folder, parent);
    }
    return g_steal_pointer(&named);
}

/* What git ignores, such as an environment, is left out. */
static GPtrArray *list_modules(const char *path)
{
    GPtrArray *modules = texts_new();
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        texts_add(modules, path);
        return modules;
    }
    g_autoptr(GPtrArray) names = git_list(&(Git){ .dir = path }, NULL, "ls-files", "-z", "--cached",
                                          "--others", "--exclude-standard", "--", "*.py", NULL);
    g_autoptr(GPtrArray) all = names && names->len ? NULL : fs_list(path, "", NULL);
    const GPtrArray *listed = all ? all : names;
    for (guint i = 0; listed && i < listed->len; i++) {
        const char *name = listed->pdata[i];
        if (g_str_has_suffix(name, ".py") && !strstr(name, "-packages/"))
            texts_printf(modules, "%s/%s", path, name);
    }
    return modules;
}

/* The first module of each kind at a path, or NULL; and the asv suites that they are in. */
typedef struct {
    GPtrArray *modules;
    const char *own, *pytest, *asv;
    GPtrArray *asv_folders;
} Findings;

static void findings_clear(Findings *findings)
{
    g_ptr_array_unref(findings->modules);
    g_ptr_array_unref(findings->asv_folders);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

static bool is_pytests(const char *module)
{
    g_autofree char *name = g_path_get_basename(module);
    return g_str_has_prefix(name, "test_") || g_str_has_suffix(name, "_test.py") ||
           streq(name, "conftest.py");
}

static void examine_module(Findings *findings, const char *module, const char *path, const char *top)
{
    g_autofree char *text = fs_read_trimmed(module);
    if (!text)
        return;
    if (has_line(text, own_benchmark) && !timer_in_tests(text)) {
        findings->own = findings->own ? findings->own : module;
        return;
    }
    bool has_asv = !is_pytests(module) && has_line(text, asv_benchmark);
    if (!findings->pytest && !has_asv && timer_in_tests(text))
        findings->pytest = module;
    g_autofree char *folder = has_asv ? find_asv_folder(module, top) : NULL;
    /* A package's own code may have such a name too, so it takes a folder that was named or is known. */
    g_autofree char *parent = g_path_get_dirname(module);
    if (!has_asv || !(folder || streq(parent, path) || streq(module, path)))
        return;
    findings->asv = findings->asv ? findings->asv : module;
    texts_add_once(findings->asv_folders, folder ? folder : parent);
}

static Findings examine(const char *path, const char *top)
{
    Findings findings = { .modules = list_modules(path), .asv_folders = texts_new() };
    EACH(const char, module, findings.modules)
        examine_module(&findings, module, path, top);
    return findings;
}

bool recognise_pytest(const char *path)
{
    g_auto(Findings) findings = examine(path, path);
    return findings.pytest != NULL;
}

/* All of the folder is taken from the candidate, so it must not be the project. */
static bool accept_asv(const char *word, const char *path, const char *folder, const char *top,
                       Recognised *found, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_INPUT, "the configuration in %s names the folder %s, which does not exist",
                    word, folder);
    if (streq(folder, top) || (has_file(folder, "setup.py") && !has_file(folder, "__init__.py")))
        return fail(error, ERROR_INPUT,
                    "%s has asv benchmarks, but their folder is the whole project\n"
                    "hint: move them to a folder of their own, such as benchmarks/",
                    word);
    const char *part = listing_within(path, folder);
    *found = (Recognised){ WORKLOAD_ASV, g_strdup(folder), NULL };
    if (!part || !*part || g_str_has_suffix(path, "/__init__.py"))
        return true;
    found->module = g_strndup(part, strlen(part) - (g_str_has_suffix(part, ".py") ? strlen(".py") : 0));
    g_strdelimit(found->module, "/", '.');
    return true;
}

static bool fail_unknown(const char *word, const Findings *findings, GError **error)
{
    if (findings->own)
        return fail(error, ERROR_INPUT,
                    "%s is a folder, and a workload of bench_NAME(case) functions is one file\n"
                    "hint: name it, as in %s",
                    word, findings->own);
    if (findings->modules->len == 0)
        return fail(error, ERROR_INPUT,
                    "%s has no Python files, so it is no asv or pytest suite\n"
                    "hint: a program goes after --, as in `matrixctl ab --build make -- ./program`",
                    word);
    return fail(
        error, ERROR_INPUT,
        "%s has no benchmarks: no test takes the `benchmark` fixture or has its mark, and no function is "
        "named as asv's are, such as time_NAME\n"
        "hint: if they are there all the same, pass --kind pytest or --kind asv; to time tests as a whole, "
        "write `matrixctl ab -- pytest %s`",
        word, word);
}

/* Whether the folder is a package that neither a configuration nor its name makes a suite of. */
static bool may_be_measured(const char *folder, const char *top)
{
    g_autofree char *above = g_strdup(folder);
    while (listing_within(above, top) && strlen(above) > 1) {
        g_autofree char *configured = find_configured(above);
        if (streq(configured, folder))
            return false;
        g_autofree char *parent = g_path_get_dirname(above);
        set_text(&above, parent);
    }
    g_autofree char *name = g_path_get_basename(folder);
    return !streq(folder, top) && !strstr(name, "bench") && has_file(folder, "__init__.py");
}

static bool decide(const char *word, const char *path, WorkloadKindId kind, const char *top,
                   Recognised *found, GError **error)
{
    g_auto(Findings) findings = examine(path, top);
    bool is_file = !g_file_test(path, G_FILE_TEST_IS_DIR);
    if (kind == WORKLOAD_NONE && findings.asv && findings.pytest)
        return fail(error, ERROR_INPUT,
                    "%s has benchmarks for both asv (%s) and pytest (%s)\n"
                    "hint: name one folder, or pass --kind asv or --kind pytest",
                    word, listing_within(findings.asv, path), listing_within(findings.pytest, path));
    if (findings.asv_folders->len > 1) {
        g_autofree char *folders = texts_join(findings.asv_folders, ", ");
        return fail(error, ERROR_INPUT, "%s holds several asv suites: name one of %s", word, folders);
    }
    if (kind == WORKLOAD_NONE && findings.asv && may_be_measured(findings.asv_folders->pdata[0], top))
        return fail(
            error, ERROR_INPUT,
            "%s has asv benchmarks, but their folder may be the package that is measured, and both "
            "variants would run the candidate's copy of it\n"
            "hint: pass --kind asv; if it is that package, also name each file of benchmarks with --suite",
            word);
    if (findings.asv)
        return accept_asv(word, path, findings.asv_folders->pdata[0], top, found, error);
    if (kind == WORKLOAD_ASV) {
        g_autofree char *known = find_asv_folder(path, top);
        g_autofree char *nearest = is_file ? g_path_get_dirname(path) : g_strdup(path);
        return accept_asv(word, path, known ? known : nearest, top, found, error);
    }
    if (findings.pytest || (is_file && (findings.own || !is_pytests(path)))) {
        found->kind = findings.pytest ? WORKLOAD_PYTEST : WORKLOAD_PYTHON;
        return true;
    }
    return fail_unknown(word, &findings, error);
}

bool recognise(const char *word, WorkloadKindId kind, const char *top, Recognised *found, GError **error)
{
    g_autofree char *path = recognise_path(word);
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!is_folder && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_INPUT, "there is no file or folder %.*s",
                    (int)(strstr(word, "::") ? strstr(word, "::") - word : (ptrdiff_t)strlen(word)), word);
    if (kind == WORKLOAD_PYTHON && is_folder)
        return fail(error, ERROR_INPUT, "%s is a folder, and a Python workload is one file", word);
    if (kind == WORKLOAD_PYTHON || kind == WORKLOAD_PYTEST || strstr(word, "::")) {
        found->kind = kind == WORKLOAD_PYTHON ? kind : WORKLOAD_PYTEST;
        return true;
    }
    bool is_configuration =
        !is_folder && g_regex_match_simple("/[^/]*asv[^/]*\\.jsonc?$", path, G_REGEX_RAW, 0);
    g_autofree char *configured = is_folder          ? find_configured(path)
                                  : is_configuration ? read_benchmark_dir(path)
                                                     : NULL;
    if (configured)
        return accept_asv(word, configured, configured, top, found, error);
    if (!is_folder && !g_str_has_suffix(path, ".py"))
        return fail(error, ERROR_INPUT,
                    "%s is not a Python file, a folder or asv's configuration\n"
                    "hint: a program goes after --, as in `matrixctl ab -- %s%s`",
                    word, strchr(word, '/') ? "" : "./", word);
    return decide(word, path, kind, top, found, error);
}
