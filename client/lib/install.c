#include "client/lib/install.h"

#include "schema/util/fs.h"

/* A pyproject.toml may hold nothing but tools' settings. */
static bool is_project(const char *folder)
{
    g_autofree char *script = g_build_filename(folder, "setup.py", NULL);
    g_autofree char *path = g_build_filename(folder, "pyproject.toml", NULL);
    g_autofree char *text = fs_read_trimmed(path);
    return g_file_test(script, G_FILE_TEST_IS_REGULAR) ||
           (text && g_regex_match_simple("^\\s*\\[?\\s*(project|build-system)\\s*[].]", text,
                                         G_REGEX_RAW | G_REGEX_MULTILINE, 0));
}

/* Its path from `cwd`. */
static char *find_project(const char *cwd, const char *top, GError **error)
{
    g_autofree char *path = g_strdup(".");
    for (;;) {
        g_autofree char *folder = g_canonicalize_filename(path, cwd);
        if (is_project(folder))
            return g_steal_pointer(&path);
        if (strlen(folder) <= strlen(top))
            return fail_null(error, ERROR_INPUT,
                             "--install: no setup.py or pyproject.toml describes a package in %s%s\n"
                             "hint: run ab from the package's folder",
                             cwd, streq(cwd, top) ? "" : ", or above it in the repository");
        g_autofree char *above = streq(path, ".") ? g_strdup("..") : g_strconcat("../", path, NULL);
        set_text(&path, above);
    }
}

/* Its links stay, since they are what ties it to a virtual environment. */
static char *find_interpreter(const char *python, GError **error)
{
    g_autofree char *path = g_find_program_in_path(python ? python : "python3");
    if (path)
        return g_canonicalize_filename(path, NULL);
    if (python)
        return fail_null(error, ERROR_INPUT, "--python: there is no interpreter %s", python);
    return fail_null(error, ERROR_INPUT,
                     "--install: there is no python3 on your PATH: name one with --python");
}

Install *install_new(const char *python, const char *build, const char *cwd, const char *top, GError **error)
{
    g_autofree char *project = find_project(cwd, top, error);
    g_autofree char *interpreter = project ? find_interpreter(python, error) : NULL;
    if (!interpreter)
        return NULL;
    g_autofree char *quoted = g_shell_quote(interpreter);
    GString *command = g_string_new(NULL);
    /* In a shell of its own, the user's command may change folder or exit. */
    if (build)
        g_string_append_printf(command, "(\n%s\n)\n", build);
    g_string_append_printf(command, "%s \"$MATRIX_INCLUDE/matrix/install\" %s", quoted, project);
    Install *install = g_new(Install, 1);
    *install = (Install){ .build = g_string_free(command, false),
                          .python = "${MATRIX_BUILD}/env/bin/python",
                          .path = "${MATRIX_BUILD}/env/bin:${PATH}" };
    return install;
}

void install_free(Install *install)
{
    if (!install)
        return;
    g_free(install->build);
    g_free(install);
}
