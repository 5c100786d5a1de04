/* Tests that were written for pytest-benchmark or pytest-codspeed, which pytest runs inside the Python
 * worker. matrix_worker/pytest.py says what its arguments are. */
#include "daemon/runner/workloads/python.h"
#include "schema/util/fs.h"

static GStrv split_arguments(const PlacedVariant *placed, GError **error)
{
    g_autoptr(GError) problem = NULL;
    GStrv words;
    if (g_shell_parse_argv(placed->variant->workload.text, NULL, &words, &problem))
        return words;
    return fail_null(error, ERROR_INPUT, "pytest's arguments cannot be split: %s", problem->message);
}

/* There may be more names than a command line holds. */
static bool write_names(const char *path, const GPtrArray *names, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    EACH(const char, name, names) {
        if (name_index)
            g_string_append_c(text, '\0');
        g_string_append(text, name);
    }
    return fs_write(path, text->str, text->len, error);
}

static bool launch_pytest(const PlacedVariant *placed, Launch *launch, GError **error)
{
    const Attempt *attempt = placed->attempt;
    g_autofree char *folder = g_strdup_printf("%s/pytest-%02u", attempt->scratch_dir, placed->position);
    g_autofree char *names = launch->cases ? g_build_filename(folder, "cases", NULL) : g_strdup("");
    g_auto(GStrv) words = split_arguments(placed, error);
    if (!words || (launch->cases && !write_names(names, launch->cases, error)) ||
        !python_launch(placed, "pytest", folder, launch, error))
        return false;
    strv_add(launch->argv, names, attempt->spec->parity.output ? "1" : "0");
    /* Word by word, since a folder's path may have spaces. */
    for (char **word = words; *word; word++) {
        g_autofree char *expanded = variant_expand(placed, *word);
        g_strv_builder_add(launch->argv, expanded);
    }
    return true;
}

const WorkloadKind pytest_kind = {
    PYTHON_TRAITS, .ignores_results = true, .names_cases = true, .tears_down = true, .launch = launch_pytest,
};
