/* Reads `launcher`, and refuses by name what is known to take a command out of matrixd's reach. matrix-run
 * finds the rest by looking at what a launcher starts. */
#include "schema/spec/launcher.h"

#include "schema/spec/template.h"
#include "schema/util/text.h"

#define CONVERT                                                                                              \
    "Convert the image, as with `apptainer pull image.sif docker://NAME`, and use `apptainer exec "          \
    "image.sif`"
#define BY_SERVER                                                                                            \
    "a server starts the container, so matrixd could neither end it nor keep it to its device. " CONVERT
#define BY_PODMAN                                                                                            \
    "matrixd can neither give its container the job's folders and device, nor tell which image it "          \
    "runs. " CONVERT
#define BY_SLURM "Slurm's daemon starts the command, so matrixd could not end it. Use \"executor\" instead"
#define IN_COPIES "it starts several copies, perhaps on other hosts. Put it in a \"command\" workload instead"

static const struct {
    const char *program, *why;
} unsupervised[] = {
    { "docker", BY_SERVER },
    { "docker-compose", BY_SERVER },
    { "nvidia-docker", BY_SERVER },
    { "podman", BY_PODMAN },
    { "podman-remote", BY_SERVER },
    { "nerdctl", BY_SERVER },
    { "ctr", BY_SERVER },
    { "kubectl", BY_SERVER },
    { "ssh", "the command would run on another host. Run matrixd there, and use `--socket ssh://HOST`" },
    { "srun", BY_SLURM },
    { "sbatch", BY_SLURM },
    { "salloc", BY_SLURM },
    { "mpirun", IN_COPIES },
    { "mpiexec", IN_COPIES },
};

static bool refuse(const Node *node, const char *what, const char *why, GError **error)
{
    return node_fail(node, error, "%s cannot be supervised: %s", what, why);
}

static bool check_apptainer(const Node *node, char **words, GError **error)
{
    for (; *words; words++) {
        if (g_str_has_prefix(*words, "instance://"))
            return refuse(node, *words, "an instance outlives the job. Name its image instead", error);
        bool is_reference =
            text_has_pattern("^((docker|library|oras|shub|https?)://|docker-daemon:)", *words);
        if (is_reference && !text_has_pattern("(@sha256:|:sha256\\.)[0-9a-f]{64}$", *words))
            return node_fail(
                node, error,
                "%s may be another image each time: name it by its digest, or run `apptainer pull "
                "image.sif %s` and name that file",
                *words, *words);
    }
    return true;
}

/* Any word may be the program, as behind sudo, env or `sh -c`. A later path is more often an option's. */
static bool check_programs(const Node *node, const char *text, GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple("[\\s'\"\\\\;&|()]+", text, G_REGEX_RAW, 0);
    for (char **word = words; *word; word++) {
        if (strchr(*word, '=') || (word != words && strchr(*word, '/') && !strstr(*word, "bin/")))
            continue;
        const char *program = basename(*word);
        if (streq(program, "apptainer") || streq(program, "singularity"))
            return check_apptainer(node, word, error);
        for (size_t i = 0; i < G_N_ELEMENTS(unsupervised); i++)
            if (streq(program, unsupervised[i].program))
                return refuse(node, program, unsupervised[i].why, error);
    }
    return true;
}

#define SINGLE_QUOTED "'[^']*+'"
#define DOUBLE_QUOTED "\"(?:\\\\.|[^\"\\\\])*+\""
/* A regular expression's first alternatives, which it then passes over. */
#define EXCEPT(pattern) "(?:" pattern ")(*SKIP)(*FAIL)|"

static char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

/* $NAME and ~/ mean what they would in a shell, although none is started. */
static char *expand(const SpecReader *reader, const Node *node, GError **error)
{
    g_autofree char *braced =
        replace(EXCEPT(SINGLE_QUOTED "|\\\\.") "\\$([A-Za-z_]\\w*)", node->text, "${\\1}");
    g_autofree char *text = replace(EXCEPT(SINGLE_QUOTED) "(?<![^\\s=])~/", braced, "${HOME}/");
    g_autoptr(json_t) variables = spec_symbolic_variables(reader->spec);
    g_autoptr(GError) problem = NULL;
    char *expanded = template_expand(text, variables, &problem);
    if (!expanded)
        node_fail(node, error, "%s", problem->message);
    return expanded;
}

static bool check_text(const Node *node, const char *text, GError **error)
{
    if (text_has_pattern("\\$\\{MATRIX_(SOURCE|BUILD|CACHE|INCLUDE|CFLAGS)\\}", text))
        return node_fail(node, error,
                         "is started before there is a checkout or a build, so it cannot name their folders: "
                         "use a path from this file. Apptainer is shown those folders anyway");
    if (text_has_pattern(EXCEPT(SINGLE_QUOTED "|" DOUBLE_QUOTED "|\\\\.") "[;&|<>`]|\\$\\(", text))
        return node_fail(node, error,
                         "is one program with its arguments, and no shell runs it: put anything more in a "
                         "script that ends with exec \"$@\"");
    return check_programs(node, text, error);
}

bool spec_read_launcher(const SpecReader *reader, const Node *node, GStrv *launcher, GError **error)
{
    if (node_is_null(node))
        return true;
    if (node->kind != NODE_SCALAR)
        return node_fail(node, error, "expected one line, such as \"apptainer exec image.sif\"");
    g_autofree char *text = expand(reader, node, error);
    if (!text || !check_text(node, g_strstrip(text), error))
        return false;
    g_autofree char *line = g_strconcat(text_has_pattern("^\\w+=", text) ? "env " : "", text, NULL);
    return !*text || g_shell_parse_argv(line, NULL, launcher, NULL) ||
           node_fail(node, error, "expected a program and its arguments, with each quote closed");
}

char *spec_describe_launcher(const Variant *variant)
{
    g_auto(GStrv) words = g_strdupv(variant->launcher);
    for (char **word = words; word && *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        if (!text_has_pattern("^([-\\w./:=,@+%]|\\$\\{\\w+\\})+$", *word))
            set_text(word, quoted);
    }
    return words ? g_strjoinv(" ", words) : NULL;
}

bool variants_share_launcher(const Variant *first, const Variant *second)
{
    if (!first->launcher || !second->launcher)
        return first->launcher == second->launcher;
    return g_strv_equal((const char *const *)first->launcher, (const char *const *)second->launcher);
}
