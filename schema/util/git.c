#include "schema/util/git.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

static char **environment(const Git *git)
{
    /* Hooks and `git rebase --exec` export these. */
    static const char *const redirections[] = { "GIT_DIR",        "GIT_WORK_TREE",        "GIT_INDEX_FILE",
                                                "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX" };
    char **env = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(redirections); i++)
        env = g_environ_unsetenv(env, redirections[i]);
    for (const char *const *pair = git->env; pair && *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1], true);
    }
    return env;
}

static GString *read_back(int fd)
{
    GString *text = g_string_new(NULL);
    char buffer[65536];
    for (ssize_t size; (size = pread(fd, buffer, sizeof buffer, (off_t)text->len)) > 0;)
        g_string_append_len(text, buffer, size);
    return text;
}

static GString *run(const Git *git, va_list args, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, "git", "-C", git->dir);
    for (const char *arg; (arg = va_arg(args, const char *));)
        g_strv_builder_add(builder, arg);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) env = environment(git);

    g_auto(Fd) in = open(git->input ? git->input : "/dev/null", O_RDONLY | O_CLOEXEC);
    g_auto(Fd) out = git->output ? open(git->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                                 : memfd_create("git-output", MFD_CLOEXEC);
    g_auto(Fd) messages = memfd_create("git-messages", MFD_CLOEXEC);
    if (in < 0 || out < 0 || messages < 0)
        return fail_null(error, ERROR_FAILED, "cannot open git's input or output: %s", g_strerror(errno));

    GPid pid;
    if (!g_spawn_async_with_fds(NULL, argv, env,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL,
                                NULL, &pid, in, out, messages, error))
        return NULL;
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status == 0)
        return git->output ? g_string_new(NULL) : read_back(out);
    g_autoptr(GString) said = read_back(messages);
    return fail_null(error, ERROR_FAILED, "git: %s", said->len ? g_strstrip(said->str) : "failed silently");
}

char *git_read(const Git *git, GError **error, ...)
{
    va_list args;
    va_start(args, error);
    GString *output = run(git, args, error);
    va_end(args);
    if (!output)
        return NULL;
    if (g_str_has_suffix(output->str, "\n"))
        g_string_truncate(output, output->len - 1);
    return g_string_free(output, false);
}

bool git_run(const Git *git, GError **error, ...)
{
    va_list args;
    va_start(args, error);
    g_autoptr(GString) output = run(git, args, error);
    va_end(args);
    return output != NULL;
}

GPtrArray *git_list(const Git *git, GError **error, ...)
{
    va_list args;
    va_start(args, error);
    g_autoptr(GString) output = run(git, args, error);
    va_end(args);
    if (!output)
        return NULL;
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < output->len; at += strlen(output->str + at) + 1)
        g_ptr_array_add(items, g_strdup(output->str + at));
    return items;
}
