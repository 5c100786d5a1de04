#include "client/lib/sources/selection.h"

#include "schema/util/lists.h"

/* What pytest looks for in each folder above the paths that it is given. */
static const char *const whole_names[] = { "conftest.py", "pytest.ini",   ".pytest.ini",
                                           "pytest.toml", ".pytest.toml", NULL };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* What the choice of one root's files goes by. */
typedef struct {
    const char *root, *start;
    const GPtrArray *own; /* the files of the checkout that gets the suite */
} Scope;

/* A package that is called "perf", "bench" or "testing" may well be the one that is measured. */
static bool may_be_measured(const Scope *scope, const char *folder)
{
    if (g_regex_match_simple("bench(es|marks)|suite", base_name(folder), G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return false;
    g_autofree char *mark = g_strconcat(folder, "/__init__.py", NULL);
    return list_find(scope->own, mark) != NULL;
}

/* The outermost folder of tests that holds the file; or NULL. A folder such as "perf" may have its own
 * "tests", so the plainer name goes first. The folders that hold `start` have a whole project in them,
 * whatever their names. */
static char *widen(const Scope *scope, const char *path)
{
    g_autofree char *outermost = NULL;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *folder = g_strndup(path, (size_t)(slash - path));
        const char *name = base_name(folder);
        if (listing_within(scope->start, folder) || !suite_is_folder_name(name))
            continue;
        if (strstr(name, "test") && !strstr(name, "testing"))
            return g_steal_pointer(&folder);
        if (!outermost && !may_be_measured(scope, folder))
            outermost = g_steal_pointer(&folder);
    }
    return g_steal_pointer(&outermost);
}

/* A module with a name such as "sort.py" may hold the measured code as well as its benchmarks. */
static void select_module(Selection *selection, const Scope *scope, const char *path)
{
    char *folder = widen(scope, path);
    if (folder)
        g_hash_table_add(selection->paths, folder);
    else if (!g_str_has_suffix(path, ".py") || !list_find(scope->own, path) ||
             g_regex_match_simple("(^|_)(conftest|test|bench|(perf|performance|speed)[_.])", base_name(path),
                                  G_REGEX_RAW | G_REGEX_CASELESS, 0))
        g_hash_table_add(selection->paths, g_strdup(path));
}

static void select_for_root(Selection *selection, const Scope *scope, const char *path)
{
    const char *name = base_name(path);
    g_autofree char *folder = g_strndup(path, name == path ? 0 : (size_t)(name - path) - 1);
    const char *below = listing_within(path, scope->root);
    bool is_above = listing_within(scope->root, folder) != NULL;
    if (g_strv_contains(suite_shared_names, name)) {
        if (is_above || (below && !*below))
            g_hash_table_add(selection->settings, g_strdup(path));
    } else if (below && (!*below || suite_is_module_name(name))) {
        select_module(selection, scope, path);
    } else if ((below || is_above) && g_strv_contains(whole_names, name)) {
        g_hash_table_add(selection->paths, g_strdup(path));
    }
}

static void select_tests(Selection *selection, const Scope *scope, const GPtrArray *listing)
{
    EACH(const ListedFile, file, listing)
        if (!listed_is_submodule(file))
            select_for_root(selection, scope, file->path);
    /* Its modules may have names of the project's own choice. */
    g_autofree char *inside = g_strconcat(scope->root, "/", NULL);
    g_autofree char *folder = widen(scope, inside);
    if (folder && !list_find(listing, scope->root))
        g_hash_table_add(selection->paths, g_steal_pointer(&folder));
}

static GPtrArray *find_roots(const SuitePaths *suite, const char *start, const GPtrArray *listing)
{
    GPtrArray *roots = texts_new();
    EACH(const char, path, suite->paths) {
        g_autofree char *root = listing_join(start, path);
        if (root)
            texts_add(roots, root);
    }
    EACH(const char, path, suite->possible) {
        g_autofree char *root = listing_join(start, path);
        if (root && listing_has(listing, root))
            texts_add(roots, root);
    }
    /* Given only files of settings, or no path at all, pytest looks everywhere. */
    bool names_tests = suite->paths->len > 0;
    EACH(const char, root, roots)
        names_tests = names_tests || g_str_has_suffix(root, ".py") || !list_find(listing, root);
    if (!names_tests)
        texts_add(roots, start);
    return roots;
}

Selection *selection_new(const SuitePaths *suite, const char *start, const GPtrArray *listing,
                         const GPtrArray *other)
{
    Selection *selection = g_new(Selection, 1);
    *selection = (Selection){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    g_autoptr(GPtrArray) roots = find_roots(suite, start, listing);
    EACH(const char, root, roots) {
        if (suite->rule == SUITE_WHOLE) {
            g_hash_table_add(selection->paths, g_strdup(root));
            continue;
        }
        const Scope scope = { root, start, other ? other : listing };
        select_tests(selection, &scope, listing);
        if (other)
            select_tests(selection, &scope, other);
    }
    return selection;
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    g_hash_table_unref(selection->paths);
    g_hash_table_unref(selection->settings);
    g_free(selection);
}

const char *selection_find(const Selection *selection, const char *path)
{
    const char *found = g_hash_table_lookup(selection->paths, "");
    for (const char *end = path; !found && *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *part = g_strndup(path, (size_t)(end - path));
        found = g_hash_table_lookup(selection->paths, part);
    }
    return found;
}

void selection_list_settings(GPtrArray *names)
{
    for (const char *const *name = whole_names; *name; name++)
        texts_add(names, *name);
    for (const char *const *name = suite_shared_names; *name; name++)
        texts_add(names, *name);
}

char *selection_settings(const char *text, bool of_pytest)
{
    GString *kept = g_string_new(NULL);
    g_autoptr(GRegex) any_header =
        g_regex_new("^\\s*\\[\\[?\\s*\\w[^][]*\\]\\]?\\s*([#;].*)?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) own_header =
        g_regex_new("^\\s*\\[+\\s*(tool[.:])?pytest\\s*[].]", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool is_pytests = false;
    for (char **line = lines; *line; line++) {
        if (g_regex_match(any_header, *line, 0, NULL))
            is_pytests = g_regex_match(own_header, *line, 0, NULL);
        if (is_pytests == of_pytest)
            g_string_append_printf(kept, "%s\n", *line);
    }
    return g_strchomp(g_string_free(kept, false));
}
