#include "daemon/runner/workloads/suite.h"

#include <inttypes.h>

#include "daemon/runner/job/files.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/text.h"

static void note_edits(Attempt *attempt, const PlacedVariant *placed)
{
    enum { SHOWN_PATHS = 4 };
    const PinnedSuite *suite = placed->pin->suite;
    if (!suite->edits || (!placed->variant->ref && !placed->variant->path))
        return;
    g_autoptr(GPtrArray) shown = texts_new();
    for (guint i = 0; i < MIN(suite->paths->len, SHOWN_PATHS); i++)
        texts_add(shown, suite->paths->pdata[i]);
    if (suite->paths->len > SHOWN_PATHS)
        texts_printf(shown, "and %u more", suite->paths->len - SHOWN_PATHS);
    g_autofree char *paths = texts_join(shown, ", ");
    g_autofree char *others = suite->edits > 1 ? g_strdup_printf(" and %" PRId64 " more file%s",
                                                                 suite->edits - 1, plural(suite->edits - 1))
                                               : g_strdup("");
    attempt_note(attempt, "%s runs the job's copy of the suite (%s), and not its own, which differs in %s%s.",
                 placed->variant->name, paths, suite->first_edit, others);
}

/* Adds the files at or below `root` that are not hidden, each as its name from there and its path. */
static void add_files(GPtrArray *files, const char *root)
{
    g_autoptr(GPtrArray) paths = files_walk(root, NULL);
    texts_add(paths, root);
    text_sort(paths);
    EACH(const char, path, paths) {
        const char *name = path_within(path, root);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && *name != '.' && !strstr(name, "/."))
            pairs_add(files, name, path);
    }
}

/* A suite that is named by its absolute path, or that the build makes, is read where it is. */
static GPtrArray *list_outside(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    g_autofree char *expanded = variant_expand(placed, workload->text);
    g_autofree char *line = workload->kind == WORKLOAD_ASV ? g_shell_quote(expanded) : g_strdup(expanded);
    g_auto(GStrv) words = NULL;
    g_shell_parse_argv(line, NULL, &words, NULL);
    GPtrArray *files = pairs_new();
    for (char **word = words; word && *word; word++) {
        const char *test = strstr(*word, "::");
        g_autofree char *root = test ? g_strndup(*word, (size_t)(test - *word)) : g_strdup(*word);
        bool is_known = path_within(root, placed->files_dir) ||
                        (placed->checkout_dir && path_within(root, placed->checkout_dir));
        bool may_be_value = word != words && *word[-1] == '-' && !g_str_has_suffix(root, ".py");
        if (!g_path_is_absolute(root) || is_known || may_be_value)
            continue;
        g_autofree char *folder = g_canonicalize_filename(root, "/");
        add_files(files, folder);
    }
    return files;
}

static char *describe_outside(const PlacedVariant *placed)
{
    g_autoptr(GPtrArray) files = list_outside(placed);
    GString *text = g_string_new(NULL);
    EACH(const Pair, file, files) {
        g_autofree char *hash = fs_hash(file->text, NULL);
        if (hash)
            g_string_append_printf(text, "%s %s\n", file->name, hash);
    }
    return g_string_free(text, false);
}

static SuiteIndex *index_suite(const PlacedVariant *placed)
{
    const GPtrArray *paths = placed->pin->suite->paths;
    if (placed->variant->workload.kind == WORKLOAD_PYTEST)
        return suite_index_new(placed->checkout_dir, paths, NULL);
    g_autofree char *folder = workload_path(placed);
    const char *modules = path_within(folder, placed->checkout_dir);
    return modules ? suite_index_new(placed->checkout_dir, paths, modules) : NULL;
}

char *suite_identify(Attempt *attempt, PlacedVariant *placed, const char *digest)
{
    const PinnedSuite *suite = placed->pin->suite;
    bool is_python = workload_is_python_suite(&placed->variant->workload);
    if (!suite && !is_python)
        return g_strdup(digest);
    g_autofree char *outside = is_python ? describe_outside(placed) : g_strdup("");
    if (suite)
        note_edits(attempt, placed);
    if (suite && is_python)
        placed->suite_index = index_suite(placed);
    g_autofree char *whole = g_strconcat(digest, outside, suite && suite->settings ? suite->settings : "",
                                         suite ? suite->digest : NULL, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
}

char *suite_listing_path(const PlacedVariant *placed)
{
    return g_strdup_printf("%s/files-%02u", placed->attempt->scratch_dir, placed->position);
}

static void list_file(GString *listing, const char *group, const char *name, const char *path)
{
    g_string_append_printf(listing, "%s%c%s%c%s%c", group, '\0', name, '\0', path, '\0');
}

static GPtrArray *list_suite(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    const PinnedSuite *suite = placed->pin->suite;
    GPtrArray *files = workload->kind == WORKLOAD_PYTEST ? list_outside(placed) : pairs_new();
    g_autofree char *folder = workload->kind == WORKLOAD_ASV ? workload_path(placed) : NULL;
    if (folder)
        add_files(files, folder);
    for (guint i = 0; suite && i < suite->paths->len; i++) {
        g_autofree char *root = g_build_filename(placed->checkout_dir, suite->paths->pdata[i], NULL);
        add_files(files, root);
    }
    return files;
}

bool suite_write_listing(const PlacedVariant *placed, json_t *file_hashes, GError **error)
{
    g_autoptr(GString) listing = g_string_new(NULL);
    const char *const homes[] = { placed->attempt->files_dir, placed->files_dir };
    const char *name;
    json_t *hash;
    json_object_foreach(file_hashes, name, hash)
        for (size_t i = 0; i < G_N_ELEMENTS(homes); i++) {
            g_autofree char *path = g_build_filename(homes[i], name, NULL);
            list_file(listing, "sent", name, path);
        }
    g_autoptr(GPtrArray) files = list_suite(placed);
    EACH(const Pair, file, files)
        list_file(listing, "suite", *file->name ? file->name : strrchr(file->text, '/') + 1, file->text);
    g_autofree char *path = suite_listing_path(placed);
    return fs_write(path, listing->str, listing->len, error);
}
