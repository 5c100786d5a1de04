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

static void add_outside_file(GString *text, const char *root, const char *path)
{
    const char *name = path_within(path, root);
    g_autofree char *hash = g_file_test(path, G_FILE_TEST_IS_REGULAR) && *name != '.' && !strstr(name, "/.")
                                ? fs_hash(path, NULL)
                                : NULL;
    if (hash)
        g_string_append_printf(text, "%s %s\n", name, hash);
}

/* A suite that is named by its absolute path, or that the build makes, is read where it is. */
static char *describe_outside(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    g_autofree char *expanded = variant_expand(placed, workload->text);
    g_autofree char *line = workload->kind == WORKLOAD_ASV ? g_shell_quote(expanded) : g_strdup(expanded);
    g_auto(GStrv) words = NULL;
    g_shell_parse_argv(line, NULL, &words, NULL);
    GString *text = g_string_new(NULL);
    for (char **word = words; word && *word; word++) {
        const char *test = strstr(*word, "::");
        g_autofree char *root = test ? g_strndup(*word, (size_t)(test - *word)) : g_strdup(*word);
        bool is_known = path_within(root, placed->files_dir) ||
                        (placed->checkout_dir && path_within(root, placed->checkout_dir));
        bool may_be_value = word != words && *word[-1] == '-' && !g_str_has_suffix(root, ".py");
        if (!g_path_is_absolute(root) || is_known || may_be_value)
            continue;
        g_autofree char *folder = g_canonicalize_filename(root, "/");
        g_autoptr(GPtrArray) paths = files_walk(folder, NULL);
        texts_add(paths, folder);
        text_sort(paths);
        EACH(const char, path, paths)
            add_outside_file(text, folder, path);
    }
    return g_string_free(text, false);
}

static SuiteIndex *index_suite(const PlacedVariant *placed, const char *salt)
{
    const GPtrArray *paths = placed->pin->suite->paths;
    if (placed->variant->workload.kind == WORKLOAD_PYTEST)
        return suite_index_new(placed->checkout_dir, paths, NULL, salt);
    g_autofree char *folder = workload_path(placed);
    const char *modules = path_within(folder, placed->checkout_dir);
    return modules ? suite_index_new(placed->checkout_dir, paths, modules, salt) : NULL;
}

char *suite_identify(Attempt *attempt, PlacedVariant *placed, const char *digest)
{
    const PinnedSuite *suite = placed->pin->suite;
    bool is_python = workload_is_python_suite(&placed->variant->workload);
    if (!suite && !is_python)
        return g_strdup(digest);
    g_autofree char *outside = is_python ? describe_outside(placed) : g_strdup("");
    g_autofree char *salt = g_strconcat(digest, outside, suite ? suite->settings : NULL, NULL);
    if (suite)
        note_edits(attempt, placed);
    if (suite && is_python)
        placed->suite_index = index_suite(placed, salt);
    g_autofree char *whole = g_strconcat(salt, suite ? suite->digest : NULL, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
}
