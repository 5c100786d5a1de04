#include "schema/spec/suite.h"

#include "schema/spec/template.h"
#include "schema/util/lists.h"
#include "schema/util/text.h"

const char *const suite_shared_names[] = { "pyproject.toml", "setup.cfg", "tox.ini", NULL };

/* pytest's and pytest-cov's options whose values may well be the names of files that are no tests. */
static const char *const options_with_values[] = {
    "-k",         "-m",    "-p",        "-o",         "-W",           "--ignore",   "--ignore-glob",
    "--deselect", "--cov", "--rootdir", "--basetemp", "--confcutdir", "--junitxml", NULL
};

/* Other built-in variables lead out of the checkout, as an absolute path does. */
static char *expand(const Spec *spec, const char *template)
{
    g_autoptr(json_t) variables = spec_symbolic_variables(spec);
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        if (!json_object_get(spec->vars, name))
            json_string_set(value, streq(name, "MATRIX_SOURCE") ? "." : "/");
    return template_expand(template, variables, NULL);
}

/* Returns whether they name a path outside the checkout. */
static bool read_pytest_words(SuitePaths *suite, char **words)
{
    bool leaves = false;
    for (char **word = words; *word; word++) {
        const char *before = word == words ? "" : word[-1];
        if (**word == '-' || !**word || g_strv_contains(options_with_values, before))
            continue;
        const char *test = strstr(*word, "::");
        g_autofree char *path = test ? g_strndup(*word, (size_t)(test - *word)) : g_strdup(*word);
        bool may_be_value = *before == '-' && !strchr(before, '=');
        bool is_certain = test || (!may_be_value && (strchr(path, '/') || g_str_has_suffix(path, ".py")));
        if (g_path_is_absolute(path))
            leaves = leaves || !may_be_value;
        else
            texts_add_once(is_certain ? suite->paths : suite->possible, path);
    }
    return leaves;
}

SuitePaths suite_paths(const Spec *spec, const Variant *variant)
{
    const Workload *workload = &variant->workload;
    SuitePaths suite = { SUITE_NONE, texts_new(), texts_new(), workload->place };
    if (spec->suite_place) {
        EACH(const char, path, spec->suite)
            texts_add(suite.paths, path);
        suite.rule = suite.paths->len ? SUITE_WHOLE : SUITE_NONE;
        suite.place = spec->suite_place;
        return suite;
    }
    g_autofree char *text = workload_is_python_suite(workload) ? expand(spec, workload->text) : NULL;
    if (text && workload->kind == WORKLOAD_ASV && !g_path_is_absolute(text)) {
        suite.rule = SUITE_WHOLE;
        texts_add(suite.paths, text);
    }
    g_auto(GStrv) words = NULL;
    if (text && workload->kind == WORKLOAD_PYTEST && g_shell_parse_argv(text, NULL, &words, NULL)) {
        bool leaves = read_pytest_words(&suite, words);
        suite.rule = leaves && suite.paths->len == 0 ? SUITE_NONE : SUITE_PYTEST;
    }
    return suite;
}

static bool are_equal(const GPtrArray *first, const GPtrArray *second)
{
    EACH(const char, path, first)
        if (!texts_have(second, path))
            return false;
    return first->len == second->len;
}

bool suite_paths_equal(const SuitePaths *first, const SuitePaths *second)
{
    return first->rule == second->rule && are_equal(first->paths, second->paths) &&
           are_equal(first->possible, second->possible);
}

void suite_paths_clear(SuitePaths *paths)
{
    g_clear_pointer(&paths->paths, g_ptr_array_unref);
    g_clear_pointer(&paths->possible, g_ptr_array_unref);
}

static int rank_as_owner(const Spec *spec, guint position)
{
    if (position == spec->baseline)
        return 1;
    return position == spec->reference ? 0 : 2;
}

const Variant *suite_owner(const Spec *spec, const Variant *variant)
{
    g_auto(SuitePaths) wanted = suite_paths(spec, variant);
    const Variant *owner = NULL;
    int best = 0;
    EACH(const Variant, other, spec->variants) {
        g_auto(SuitePaths) theirs = suite_paths(spec, other);
        bool has_own_sources = other->path || (other->ref && !streq(other->ref, SPEC_LAST));
        if (has_own_sources && suite_paths_equal(&wanted, &theirs) &&
            rank_as_owner(spec, other_index) >= best) {
            owner = other;
            best = rank_as_owner(spec, other_index);
        }
    }
    return owner;
}

bool suite_is_folder_name(const char *name)
{
    return g_regex_match_simple(
        "^_?((asv|pytest|codspeed|unit|micro|integration|functional|regression)[_-]?)*"
        "((tests?|testing|bench(es|marks?|marking)?|perf(ormance)?|speed)[_-]?)+(suites?)?$",
        name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool suite_is_module_name(const char *name)
{
    return text_matches("test_*.py", name) || text_matches("*_test.py", name) ||
           text_matches("bench_*.py", name);
}
