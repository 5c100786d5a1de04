#include "daemon/executors/slurm/slurm.h"

#include <poll.h>
#include <sys/wait.h>

#include "schema/util/fs.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

#define PATIENCE "120"

/* Reads the child's two outputs to their ends, and returns its wait status. */
static int collect(GPid child, struct pollfd watched[3], GString *const texts[2])
{
    while (watched[0].fd >= 0 || watched[1].fd >= 0) {
        if (poll(watched, 3, -1) < 0)
            continue;
        for (int i = 0; i < 2; i++) {
            char buffer[16384];
            ssize_t size = watched[i].revents ? read(watched[i].fd, buffer, sizeof buffer) : -1;
            if (size > 0)
                g_string_append_len(texts[i], buffer, size);
            else if (size == 0)
                watched[i].fd = -1;
        }
        if (watched[2].revents) {
            kill(child, SIGTERM);
            break;
        }
    }
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* Takes `words`. Variables such as SBATCH_PARTITION and SQUEUE_STATES would change what the options say. */
static char *ask(GStrvBuilder *words, int abandon_fd, GError **error)
{
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_strv_builder_unref(words);
    g_auto(GStrv) names = g_listenv();
    g_auto(GStrv) env = g_get_environ();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(SBATCH|SQUEUE|SCANCEL)_", *name, 0, 0))
            env = g_environ_unsetenv(env, *name);
    g_auto(Fd) output_fd = -1;
    g_auto(Fd) complaint_fd = -1;
    GPid child;
    if (!g_spawn_async_with_pipes("/", argv, env,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES | G_SPAWN_DO_NOT_REAP_CHILD,
                                  NULL, NULL, &child, NULL, &output_fd, &complaint_fd, error))
        return NULL;
    struct pollfd watched[] = { { output_fd, POLLIN, 0 },
                                { complaint_fd, POLLIN, 0 },
                                { abandon_fd, POLLIN, 0 } };
    GString *const texts[] = { g_string_new(NULL), g_string_new(NULL) };
    int status = collect(child, watched, texts);
    g_autofree char *output = g_string_free(texts[0], false);
    g_autofree char *complaint = g_string_free(texts[1], false);
    g_autofree char *how = text_wait_status(status);
    if (WEXITSTATUS(status) == 127)
        return fail_null(error, ERROR_INPUT,
                         "%s is not on the daemon's PATH: load Slurm's module before starting it", argv[2]);
    if (status != 0)
        return fail_null(error, ERROR_FAILED, "%s %s%s%s", argv[2],
                         WEXITSTATUS(status) == 124 ? "timed out" : how, *g_strstrip(complaint) ? ": " : "",
                         g_strdelimit(complaint, "\n", ' '));
    return g_steal_pointer(&output);
}

static GStrvBuilder *command(const char *program, const char *cluster)
{
    GStrvBuilder *words = g_strv_builder_new();
    strv_add(words, "timeout", PATIENCE, program);
    if (*cluster)
        strv_add(words, "--clusters", cluster);
    return words;
}

/* --export cannot carry a comma, and by default sbatch passes on everything, tokens included. */
static bool write_environment(char **inherited, const char *path, GError **error)
{
    g_auto(GStrv) env = g_environ_unsetenv(g_strdupv(inherited), "CUDA_VISIBLE_DEVICES");
    env = g_environ_unsetenv(env, "TMPDIR");
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **pair = env; *pair; pair++)
        g_string_append_len(text, *pair, (gssize)strlen(*pair) + 1);
    return fs_write_private(path, text->str, text->len, error);
}

char *slurm_submit(const json_t *executor, char **inherited, const char *name, const char *dir,
                   GError **error)
{
    static const char *const keys[] = { "partition", "gres", "account", "time" };
    g_autofree char *environment = g_build_filename(dir, "environment", NULL);
    if (!write_environment(inherited, environment, error))
        return NULL;
    GStrvBuilder *words = command("sbatch", "");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *option = g_strconcat("--", keys[i], "=", json_get_text(executor, keys[i]), NULL);
        if (json_get_text(executor, keys[i]))
            g_strv_builder_add(words, option);
    }
    const json_t *options = json_object_get(executor, "options");
    for (size_t i = 0; i < json_array_size(options); i++)
        g_strv_builder_add(words, json_text_at(options, i));
    /* These come last, and so win. Slurm runs a job in /tmp if its folder is missing. */
    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *quoted_program = g_shell_quote(program);
    g_autofree char *quoted_dir = g_shell_quote(dir);
    g_autofree char *script = g_strdup_printf("cd %s || exit; exec %s node .", quoted_dir, quoted_program);
    strv_add(words, "--parsable", "--no-requeue", "--nodes=1", "--job-name", name, "--chdir", dir,
             "--output=log", "--open-mode=append", "--export-file", environment, "--wrap", script);
    char *id = ask(words, -1, error);
    unlink(environment);
    if (id)
        id[strcspn(id, "\n")] = '\0';
    return id;
}

bool slurm_failure_is_passing(const char *message)
{
    return g_regex_match_simple(
        "timed out|unable to contact|temporarily|zero bytes|connect failure|MaxSubmit|standby", message,
        G_REGEX_CASELESS, 0);
}

bool slurm_state_is_final(const char *state)
{
    static const char *const states[] = { "COMPLETED", "FAILED",    "CANCELLED", "TIMEOUT",   "OUT_OF_MEMORY",
                                          "NODE_FAIL", "BOOT_FAIL", "DEADLINE",  "PREEMPTED", NULL };
    return text_index(state, states) >= 0;
}

static const char *cluster_of(const char *id)
{
    const char *semicolon = id ? strchr(id, ';') : NULL;
    return semicolon ? semicolon + 1 : "";
}

/* The value of the last --clusters, in any of its spellings; "" if there is none. */
static const char *clusters_option(const json_t *executor)
{
    static const char *const alone[] = { "--clusters", "--cluster", "-M", NULL };
    static const char *const joined[] = { "--clusters=", "--cluster=", "-M" };
    const json_t *options = json_object_get(executor, "options");
    const char *value = "";
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *word = json_text_at(options, i);
        for (size_t j = 0; j < G_N_ELEMENTS(joined); j++)
            if (g_str_has_prefix(word, joined[j]))
                value = word + strlen(joined[j]);
        if (text_index(word, alone) >= 0 && i + 1 < json_array_size(options))
            value = json_text_at(options, i + 1);
    }
    return value;
}

GStrv slurm_clusters(const json_t *executor, const char *id)
{
    const char *named = *cluster_of(id) ? cluster_of(id) : clusters_option(executor);
    g_auto(GStrv) clusters = g_strsplit(named, ",", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* A bare number is on the default cluster, unless release 0.1 stored it without its cluster. */
    if (!*named || (id && !*cluster_of(id)))
        g_strv_builder_add(builder, "");
    strv_add_all(builder, (const char *const *)clusters);
    return g_strv_builder_end(builder);
}

char *slurm_show_id(const char *id)
{
    return g_strdup_printf("%.*s%s%s", (int)strcspn(id, ";"), id, *cluster_of(id) ? " of cluster " : "",
                           cluster_of(id));
}

json_t *slurm_list(const char *cluster, int abandon_fd, GError **error)
{
    GStrvBuilder *words = command("squeue", cluster);
    strv_add(words, "--noheader", "--all", "--states=all", "--user", g_get_user_name(),
             "--format=%i|%T|%N|%j|%r|%Z");
    g_autofree char *output = ask(words, abandon_fd, error);
    if (!output)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(output, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    json_t *jobs = json_object();
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", 6);
        if (g_strv_length(fields) >= 5 &&
            !(json_object_get(jobs, fields[3]) && slurm_state_is_final(fields[1])))
            json_object_set_new(jobs, fields[3],
                                json_pack("{so ss ss ss ss?}", "id",
                                          json_sprintf("%s%s%s", fields[0], *cluster ? ";" : "", cluster),
                                          "state", fields[1], "nodes", fields[2], "reason", fields[4], "dir",
                                          fields[5]));
    }
    return jobs;
}

static bool cancel_on(const char *cluster, const char *name, const char *number, GError **error)
{
    GStrvBuilder *words = command("scancel", cluster);
    strv_add(words, "--user", g_get_user_name(), number ? number : "--name", number ? NULL : name);
    g_autofree char *output = ask(words, -1, error);
    return output != NULL;
}

bool slurm_cancel(const char *name, const char *listed_id, char **clusters, GError **error)
{
    /* On the other clusters of "all", the same number is another job. */
    if (listed_id && !streq(cluster_of(listed_id), "all")) {
        g_autofree char *number = g_strndup(listed_id, strcspn(listed_id, ";"));
        return cancel_on(cluster_of(listed_id), name, number, error);
    }
    bool cancelled = true;
    for (char **cluster = clusters; *cluster; cluster++)
        if (!cancel_on(*cluster, name, NULL, cancelled ? error : NULL))
            cancelled = false;
    return cancelled;
}
