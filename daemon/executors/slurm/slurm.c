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

static SlurmError classify(const char *complaint)
{
    static const char passing[] =
        "timed out|unable to contact|temporarily|zero bytes|connect failure|MaxSubmit|standby";
    return g_regex_match_simple(passing, complaint, G_REGEX_CASELESS, 0) ? SLURM_PASSING : SLURM_REFUSED;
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
    g_autoptr(GError) problem = NULL;
    GPid child;
    if (!g_spawn_async_with_pipes("/", argv, env,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES | G_SPAWN_DO_NOT_REAP_CHILD,
                                  NULL, NULL, &child, NULL, &output_fd, &complaint_fd, &problem)) {
        g_set_error_literal(error, SLURM_ERROR, (int)classify(problem->message), problem->message);
        return NULL;
    }
    struct pollfd watched[] = { { output_fd, POLLIN, 0 },
                                { complaint_fd, POLLIN, 0 },
                                { abandon_fd, POLLIN, 0 } };
    GString *const texts[] = { g_string_new(NULL), g_string_new(NULL) };
    int status = collect(child, watched, texts);
    g_autofree char *output = g_string_free(texts[0], false);
    g_autofree char *complaint = g_string_free(texts[1], false);
    g_autofree char *how = text_wait_status(status);
    if (status == 0)
        return g_steal_pointer(&output);
    bool timed_out = WEXITSTATUS(status) == 124;
    g_strdelimit(g_strstrip(complaint), "\n", ' ');
    if (WEXITSTATUS(status) == 127)
        g_set_error(error, SLURM_ERROR, SLURM_MISSING,
                    "%s is not on the daemon's PATH: load Slurm's module before starting it", argv[2]);
    else
        g_set_error(error, SLURM_ERROR, (int)(timed_out ? SLURM_PASSING : classify(complaint)), "%s %s%s%s",
                    argv[2], timed_out ? "timed out" : how, *complaint ? ": " : "", complaint);
    return NULL;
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

char *slurm_submit(const SlurmSettings *settings, char **inherited, const char *name, const char *dir,
                   const char *scratch, bool is_nice, GError **error)
{
    g_autofree char *environment = g_build_filename(scratch, name, NULL);
    g_autoptr(GError) problem = NULL;
    /* This host's disk may be full, which is not held against a job. */
    if (!write_environment(inherited, environment, &problem)) {
        g_set_error_literal(error, SLURM_ERROR, SLURM_PASSING, problem->message);
        return NULL;
    }
    GStrvBuilder *words = command("sbatch", "");
    EACH(const char, option, settings->options)
        g_strv_builder_add(words, option);
    if (is_nice)
        g_strv_builder_add(words, "--nice=1000000");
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

static const char *cluster_of(const char *id)
{
    const char *semicolon = id ? strchr(id, ';') : NULL;
    return semicolon ? semicolon + 1 : "";
}

/* The value of the last --clusters, in any of its spellings; "" if there is none. */
static const char *clusters_option(const GPtrArray *options)
{
    static const char *const alone[] = { "--clusters", "--cluster", "-M", NULL };
    static const char *const joined[] = { "--clusters=", "--cluster=", "-M" };
    const char *value = "";
    EACH(const char, word, options) {
        for (size_t i = 0; i < G_N_ELEMENTS(joined); i++)
            if (g_str_has_prefix(word, joined[i]))
                value = word + strlen(joined[i]);
        if (text_index(word, alone) >= 0 && word_index + 1 < options->len)
            value = options->pdata[word_index + 1];
    }
    return value;
}

GStrv slurm_clusters(const SlurmSettings *settings, const char *id)
{
    const char *named = *cluster_of(id) || !settings ? cluster_of(id) : clusters_option(settings->options);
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

static void clear_job(void *job)
{
    g_free(((SlurmJob *)job)->id);
    g_strfreev(((SlurmJob *)job)->fields);
}

void slurm_job_release(void *job)
{
    if (job)
        g_rc_box_release_full(job, clear_job);
}

static void read_state(SlurmJob *job)
{
    static const char no_result[] = "ended without a result";
    static const struct {
        const char *name;
        SlurmPhase phase;
        const char *fate;
    } states[] = {
        { "PENDING", SLURM_PENDING, NULL },
        { "COMPLETED", SLURM_COMPLETED, no_result },
        { "CANCELLED", SLURM_CANCELLED, "was cancelled" },
        { "FAILED", SLURM_FAILED, no_result },
        { "BOOT_FAIL", SLURM_FAILED, no_result },
        { "DEADLINE", SLURM_FAILED, no_result },
        { "TIMEOUT", SLURM_FAILED,
          "reached its time limit: raise the executor's \"time\", or use more \"shards\"" },
        { "NODE_FAIL", SLURM_FAILED, "lost its node" },
        { "PREEMPTED", SLURM_FAILED, "was preempted" },
        { "OUT_OF_MEMORY", SLURM_FAILED, "ran out of memory: ask for more in the executor's \"options\"" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (streq(job->state, states[i].name)) {
            job->phase = states[i].phase;
            job->fate = states[i].fate;
        }
    }
}

static void add_line(SlurmListing *listing, const char *line)
{
    enum { ID, STATE, NODES, NAME, REASON, DIR, FIELDS };
    g_auto(GStrv) fields = g_strsplit(line, "|", FIELDS);
    if (g_strv_length(fields) <= REASON)
        return;
    char *name = fields[NAME];
    SlurmJob *job = g_rc_box_new(SlurmJob);
    *job = (SlurmJob){ .id = g_strconcat(fields[ID], *listing->cluster ? ";" : "", listing->cluster, NULL),
                       .state = fields[STATE],
                       .nodes = fields[NODES],
                       .dir = fields[DIR],
                       .reason = streq(fields[REASON], "None") ? NULL : fields[REASON],
                       .phase = SLURM_ACTIVE };
    job->fields = g_steal_pointer(&fields);
    read_state(job);
    if (job->phase > SLURM_ACTIVE && g_hash_table_contains(listing->jobs, name))
        slurm_job_release(job);
    else
        g_hash_table_replace(listing->jobs, name, job);
}

SlurmListing *slurm_list(const char *cluster, int abandon_fd)
{
    SlurmListing *listing = g_new(SlurmListing, 1);
    *listing =
        (SlurmListing){ .cluster = g_strdup(cluster),
                        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, slurm_job_release) };
    GStrvBuilder *words = command("squeue", cluster);
    strv_add(words, "--noheader", "--all", "--states=all", "--user", g_get_user_name(),
             "--format=%i|%T|%N|%j|%r|%Z");
    g_autofree char *output = ask(words, abandon_fd, &listing->error);
    g_autofree char *valid = g_utf8_make_valid(output ? output : "", -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line; line++)
        add_line(listing, *line);
    return listing;
}

void slurm_listing_free(void *data)
{
    SlurmListing *listing = data;
    g_free(listing->cluster);
    g_hash_table_unref(listing->jobs);
    g_clear_error(&listing->error);
    g_free(listing);
}

static bool cancel_on(const char *cluster, const char *name, const char *number)
{
    GStrvBuilder *words = command("scancel", cluster);
    strv_add(words, "--user", g_get_user_name());
    if (number)
        strv_add(words, number);
    else
        strv_add(words, "--name", name);
    g_autofree char *output = ask(words, -1, NULL);
    return output != NULL;
}

bool slurm_cancel(const char *name, const char *listed_id, char **clusters)
{
    /* On the other clusters of "all", the same number is another job. */
    if (listed_id && !streq(cluster_of(listed_id), "all")) {
        g_autofree char *number = g_strndup(listed_id, strcspn(listed_id, ";"));
        return cancel_on(cluster_of(listed_id), name, number);
    }
    bool cancelled = true;
    for (char **cluster = clusters; *cluster; cluster++)
        if (!cancel_on(*cluster, name, NULL))
            cancelled = false;
    return cancelled;
}
