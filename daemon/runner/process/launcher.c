/* A plain launcher, such as numactl or env, is given the program's environment and has the last word, as a
 * prefix does in a shell. A container has an environment of its own, whose PATH must win over the host's. So
 * that is learned once, and the program's is built on it. */
#include "daemon/runner/process/launcher.h"

#include "daemon/runner/process/child.h"
#include "schema/util/fs.h"

/* Shows whether variables get through. */
#define WITNESS_VARIABLE "MATRIX_LAUNCHED"

/* Libraries that are meant for the program, and would be loaded into the launcher too. */
static const char *const loaded_lists[] = { "LD_PRELOAD", "LD_AUDIT", NULL };

void launcher_free(Launcher *launcher)
{
    if (!launcher)
        return;
    g_strfreev(launcher->argv);
    g_free(launcher->dir);
    g_free(launcher->socket_dir);
    g_strfreev(launcher->settings);
    g_strfreev(launcher->variables);
    g_strfreev(launcher->reserved);
    g_strfreev(launcher->seen);
    view_free(launcher->view);
    g_free(launcher->system);
    g_free(launcher->cpus);
    g_free(launcher);
}

static char *name_of(const char *entry)
{
    return g_strndup(entry, strcspn(entry, "="));
}

/* Takes `env`, and returns it with the variable as `from` has it, or lacks it. */
static GStrv copy_variable(GStrv env, char **from, const char *name)
{
    const char *value = g_environ_getenv(from, name);
    return value ? g_environ_setenv(env, name, value, true) : g_environ_unsetenv(env, name);
}

/* Takes `env`, and returns it with the reserved variables and matrixd's own as `from` has them. */
static GStrv copy_ours(const Launcher *launcher, GStrv env, char **from)
{
    for (char **name = launcher->reserved; *name; name++)
        env = copy_variable(env, from, *name);
    for (char **entry = from; *entry; entry++) {
        g_autofree char *name = name_of(*entry);
        if (g_str_has_prefix(name, "MATRIX_"))
            env = copy_variable(env, from, name);
    }
    return env;
}

static GStrv read_environment(pid_t pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *text = NULL;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return fail_null(error, ERROR_FAILED, "what it starts cannot be inspected: %s cannot be read", path);
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        if (text[at] != '=' && strchr(text + at, '='))
            g_strv_builder_add(env, text + at);
    return g_strv_builder_end(env);
}

/* Takes `env`, and returns it with those entries. */
static GStrv add_entries(GStrv env, char **entries, bool override)
{
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *name = name_of(*entry);
        env = g_environ_setenv(env, name, *entry + strlen(name) + 1, override);
    }
    return env;
}

/* What the launcher has passed on to that process. The variables that only it was told are as in `wanted`. */
static GStrv read_passed_on(const Launcher *launcher, pid_t pid, char **wanted, GError **error)
{
    GStrv env = read_environment(pid, error);
    for (char **entry = launcher->variables; env && *entry; entry++) {
        g_autofree char *name = name_of(*entry);
        if (g_strv_contains((const char *const *)env, *entry))
            env = copy_variable(env, wanted, name);
    }
    return env;
}

/* /etc/os-release is usually a link to the first, and would lead out of the container if it is absolute. */
static char *read_system(pid_t pid)
{
    static const char *const folders[] = { "usr/lib", "etc" };
    g_autoptr(GRegex) field = g_regex_new("^PRETTY_NAME=\"?([^\"\n]*)", G_REGEX_MULTILINE, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/root/%s/os-release", pid, folders[i]);
        g_autofree char *text = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : fs_read_trimmed(path);
        g_autoptr(GMatchInfo) match = NULL;
        if (text && g_regex_match(field, text, 0, &match))
            return g_match_info_fetch(match, 1);
    }
    return NULL;
}

bool launcher_learn(Launcher *launcher, pid_t pid, GError **error)
{
    launcher->seen = read_passed_on(launcher, pid, environ, error);
    if (!launcher->seen)
        return false;
    launcher->view = view_of(pid);
    bool is_container = launcher_is_container(launcher);
    launcher->has_own_environment = is_container || !g_environ_getenv(launcher->seen, WITNESS_VARIABLE);
    launcher->system = is_container ? read_system(pid) : NULL;
    cpu_set_t its, ours;
    if (sched_getaffinity(pid, sizeof its, &its) == 0 && sched_getaffinity(0, sizeof ours, &ours) == 0 &&
        !CPU_EQUAL(&its, &ours))
        launcher->cpus = g_memdup2(&its, sizeof its);
    return true;
}

GStrv launcher_base_environment(const Launcher *launcher)
{
    if (!launcher || !launcher->has_own_environment)
        return g_get_environ();
    return copy_ours(launcher, g_strdupv(launcher->seen), environ);
}

static GStrv settled_environment(const Launcher *launcher)
{
    return g_environ_setenv(add_entries(g_get_environ(), launcher->settings, true), WITNESS_VARIABLE, "1",
                            true);
}

GStrv launcher_changes(const Launcher *launcher)
{
    GStrv changes = g_new0(char *, 1);
    if (!launcher)
        return changes;
    g_auto(GStrv) given = settled_environment(launcher);
    for (char **entry = launcher->seen; *entry; entry++) {
        g_autofree char *name = name_of(*entry);
        if (!g_strv_contains((const char *const *)given, *entry))
            changes = copy_variable(changes, launcher->seen, name);
    }
    return changes;
}

GStrv launcher_bare_environment(const Launcher *launcher)
{
    return add_entries(settled_environment(launcher), launcher->variables, true);
}

GStrv launcher_outer_environment(const Launcher *launcher, char **wanted)
{
    if (launcher->has_own_environment)
        return copy_ours(launcher, launcher_bare_environment(launcher), wanted);
    GStrv env = add_entries(g_strdupv(wanted), launcher->variables, true);
    env = add_entries(env, launcher->settings, false);
    for (const char *const *name = loaded_lists; *name; name++)
        env = g_environ_unsetenv(env, *name);
    return env;
}

/* A launcher may give each start a value of its own, such as a temporary folder. */
static GStrv renew(const Launcher *launcher, char **wanted, char **found)
{
    GStrv env = g_strdupv(wanted);
    for (char **entry = found; *entry; entry++) {
        g_autofree char *name = name_of(*entry);
        if (streq(g_environ_getenv(wanted, name), g_environ_getenv(launcher->seen, name)))
            env = copy_variable(env, found, name);
    }
    return env;
}

static GStrv restore_loaded(char **wanted, char **found)
{
    GStrv env = g_strdupv(found);
    for (const char *const *name = loaded_lists; *name; name++)
        if (g_environ_getenv(wanted, *name))
            env = environ_prepend(env, *name, g_environ_getenv(wanted, *name));
    return env;
}

GStrv launcher_inner_environment(const Launcher *launcher, char **wanted, pid_t pid, GError **error)
{
    g_auto(GStrv) found = read_passed_on(launcher, pid, wanted, error);
    if (!found)
        return NULL;
    GStrv env =
        launcher->has_own_environment ? renew(launcher, wanted, found) : restore_loaded(wanted, found);
    return copy_ours(launcher, env, wanted);
}
