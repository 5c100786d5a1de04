/* A module depends on the conftest.py and __init__.py files above it, and on the modules that its imports or
 * its strings name. That is read from its text, and errs towards too many. */
#include "daemon/runner/job/suite_index.h"

#include "daemon/runner/job/files.h"
#include "schema/util/text.h"

typedef struct {
    char *name;       /* from the top */
    GPtrArray *needs; /* SuiteFile, borrowed; NULL until it has been read */
} SuiteFile;

struct SuiteIndex {
    char *top, *modules;
    GPtrArray *files; /* in the order of their names */
    GHashTable *by_name;
    GHashTable *by_word; /* lists of the files that a word may stand for */
    GRegex *imports, *strings, *word;
};

static void file_free(void *data)
{
    SuiteFile *file = data;
    g_free(file->name);
    g_clear_pointer(&file->needs, g_ptr_array_unref);
    g_free(file);
}

static bool is_module(const char *name)
{
    return g_str_has_suffix(name, ".py");
}

static void add_word(SuiteIndex *index, const char *start, SuiteFile *file)
{
    g_autofree char *word = g_strndup(start, strspn(start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"));
    GPtrArray *files = g_hash_table_lookup(index->by_word, word);
    if (!files) {
        files = g_ptr_array_new();
        g_hash_table_insert(index->by_word, g_steal_pointer(&word), files);
    }
    g_ptr_array_add(files, file);
}

static void add_file(SuiteIndex *index, const char *name)
{
    SuiteFile *file = g_new0(SuiteFile, 1);
    file->name = g_strdup(name);
    g_ptr_array_add(index->files, file);
    g_hash_table_insert(index->by_name, file->name, file);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *package = g_path_get_basename(folder);
    add_word(index, streq(base, "__init__.py") ? package : base, file);
}

SuiteIndex *suite_index_new(const char *top, const GPtrArray *paths, const char *modules)
{
    const GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_MULTILINE;
    SuiteIndex *index = g_new(SuiteIndex, 1);
    *index = (SuiteIndex){
        g_strdup(top),
        g_strdup(modules),
        g_ptr_array_new_with_free_func(file_free),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_regex_new("(?:^[ \\t]*from|\\bimport)\\b(?:\\\\\\n|[^\\n(])*+(?:\\([^)]*\\))?", flags, 0, NULL),
        g_regex_new("\"[^\"\\n]*\"|'[^'\\n]*'", flags, 0, NULL),
        g_regex_new("\\w+", flags, 0, NULL),
    };
    EACH(const char, path, paths) {
        g_autofree char *root = g_build_filename(top, path, NULL);
        g_autoptr(GPtrArray) found = files_walk(root, NULL);
        texts_add(found, root);
        text_sort(found);
        EACH(const char, file, found) {
            const char *name = path_within(file, top);
            if (is_module(name) && g_file_test(file, G_FILE_TEST_IS_REGULAR) &&
                !strstr(name + strlen(path), "/."))
                add_file(index, name);
        }
    }
    return index;
}

void suite_index_free(SuiteIndex *index)
{
    if (!index)
        return;
    g_free(index->top);
    g_free(index->modules);
    g_hash_table_unref(index->by_name);
    g_hash_table_unref(index->by_word);
    g_ptr_array_unref(index->files);
    g_regex_unref(index->imports);
    g_regex_unref(index->strings);
    g_regex_unref(index->word);
    g_free(index);
}

static GPtrArray *find_all(const GRegex *regex, const char *text)
{
    GPtrArray *found = texts_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 0));
    return found;
}

static void add_named(const SuiteIndex *index, SuiteFile *file, const char *phrase)
{
    g_autoptr(GPtrArray) words = find_all(index->word, phrase);
    EACH(const char, word, words) {
        GPtrArray *named = g_hash_table_lookup(index->by_word, word);
        if (named)
            g_ptr_array_extend(file->needs, named, NULL, NULL);
    }
}

static void add_surroundings(const SuiteIndex *index, SuiteFile *file)
{
    static const char *const names[] = { "conftest.py", "__init__.py" };
    for (size_t at = 0; file->name[at]; at++) {
        for (size_t i = 0; (at == 0 || file->name[at - 1] == '/') && i < G_N_ELEMENTS(names); i++) {
            g_autofree char *name = g_strdup_printf("%.*s%s", (int)at, file->name, names[i]);
            SuiteFile *other = g_hash_table_lookup(index->by_name, name);
            if (other)
                g_ptr_array_add(file->needs, other);
        }
    }
}

static void read_file(const SuiteIndex *index, SuiteFile *file)
{
    g_autofree char *path = g_build_filename(index->top, file->name, NULL);
    file->needs = g_ptr_array_new();
    g_autofree char *text = fs_read_trimmed(path);
    if (!text)
        return;
    add_surroundings(index, file);
    g_autoptr(GPtrArray) imports = find_all(index->imports, text);
    g_autoptr(GPtrArray) strings = find_all(index->strings, text);
    EACH(const char, phrase, imports)
        add_named(index, file, phrase);
    /* A string that is one bare word is far more often a key or a value than the name of a module. */
    EACH(const char, phrase, strings)
        if (strchr(phrase, '.'))
            add_named(index, file, phrase);
}

/* The module, and all that it depends on. */
static GPtrArray *list_needs(const SuiteIndex *index, SuiteFile *module)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    GPtrArray *needs = g_ptr_array_new();
    g_ptr_array_add(queue, module);
    EACH(SuiteFile, file, queue) {
        if (!g_hash_table_add(reached, file))
            continue;
        if (!file->needs)
            read_file(index, file);
        g_ptr_array_add(needs, file);
        g_ptr_array_extend(queue, file->needs, NULL, NULL);
    }
    return needs;
}

static SuiteFile *find_dotted(const SuiteIndex *index, const char *benchmark)
{
    g_autofree char *path = g_strdelimit(g_strdup(benchmark), ".", '/');
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        g_autofree char *stem = g_build_filename(index->modules, path, NULL);
        g_autofree char *plain = g_strconcat(stem, ".py", NULL);
        g_autofree char *package = g_strconcat(stem, "/__init__.py", NULL);
        SuiteFile *file = g_hash_table_lookup(index->by_name, plain);
        if (file || g_hash_table_contains(index->by_name, package))
            return file ? file : g_hash_table_lookup(index->by_name, package);
    }
    return NULL;
}

/* pytest's paths start in its rootdir, which may be any folder above the file. */
static SuiteFile *find_node(const SuiteIndex *index, const char *benchmark)
{
    const char *end = strstr(benchmark, "::");
    g_autofree char *tail = g_strdup_printf("/%.*s", end ? (int)(end - benchmark) : 0, benchmark);
    SuiteFile *found = NULL;
    EACH(SuiteFile, file, index->files) {
        if (!streq(file->name, tail + 1) && !g_str_has_suffix(file->name, tail))
            continue;
        if (found)
            return NULL;
        found = file;
    }
    return found;
}

static SuiteFile *find_module(const SuiteIndex *index, const char *benchmark)
{
    return index->modules ? find_dotted(index, benchmark) : find_node(index, benchmark);
}

bool suite_index_needs(SuiteIndex *index, const char *benchmark, const GPtrArray *names)
{
    SuiteFile *module = names->len ? find_module(index, benchmark) : NULL;
    if (!module)
        return names->len > 0;
    g_autoptr(GPtrArray) needs = list_needs(index, module);
    EACH(const SuiteFile, file, needs)
        if (texts_have(names, file->name))
            return true;
    return false;
}
