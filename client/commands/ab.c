/* matrixctl ab: writes the spec for a plain two-way comparison, and submits it. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/sources/caller.h"
#include "client/lib/sources/refs.h"
#include "client/lib/submission.h"
#include "client/lib/upload.h"
#include "schema/util/text.h"

typedef struct {
    const char *build, *python, *device, *rtol, *atol;
    GStrv env, accept;
    gboolean ignore_output, ignore_files, print_spec;
    const char *base, *test, *file;
    char *cwd, *top;
} Ab;

static void ab_clear(Ab *ab)
{
    g_free(ab->cwd);
    g_free(ab->top);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ab, ab_clear)

typedef enum { AS_WRITTEN, AS_LITERAL } Quoting;

/* Appends `before`, a YAML string and `after`. AS_LITERAL keeps `${` from naming a variable. */
static void append(GString *yaml, const char *before, const char *text, Quoting quoting, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    if (quoting == AS_LITERAL)
        g_string_replace(escaped, "${", "$${", 0);
    g_autoptr(json_t) string = json_text(escaped->str);
    g_autofree char *quoted = json_to_line(string);
    g_string_append_printf(yaml, "%s%s%s", before, quoted, after);
}

/* One word is a shell command; several are a program and its arguments. */
static char *join_command(char **words)
{
    g_autoptr(GString) command = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        bool safe = **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%")];
        g_autofree char *quoted = safe || !words[1] ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(command, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_strdup(command->str);
}

/* Modules beside the workload file must come from each variant's own copy of that folder. */
static char *neighbour_path(const Ab *ab)
{
    g_autofree char *file = g_canonicalize_filename(ab->file, ab->cwd);
    g_autofree char *dir = g_path_get_dirname(file);
    g_autofree char *inside = g_strconcat(ab->top, "/", NULL);
    if (!g_str_has_prefix(dir, inside) || streq(dir, ab->cwd))
        return NULL;
    GString *path = g_string_new("${MATRIX_SOURCE}");
    for (const char *c = ab->cwd + strlen(ab->top); *c; c++)
        g_string_append(path, *c == '/' ? "/.." : "");
    g_string_append(path, dir + strlen(ab->top));
    if (g_getenv("PYTHONPATH") && *g_getenv("PYTHONPATH"))
        g_string_append(path, ":${PYTHONPATH}");
    return g_string_free(path, false);
}

static bool append_env(GString *yaml, const Ab *ab, GError **error)
{
    g_autofree char *neighbours = ab->file ? neighbour_path(ab) : NULL;
    g_autoptr(json_t) env = json_pack("{ss*}", "PYTHONPATH", neighbours);
    for (char **pair = ab->env; pair && *pair; pair++) {
        g_auto(GStrv) parts = cli_split_pair("env", *pair, error);
        if (!parts)
            return false;
        json_set_text(env, parts[0], parts[1]);
    }
    g_autofree char *flow = json_dumps(env, 0);
    if (json_object_size(env))
        g_string_append_printf(yaml, "env: %s\n", flow);
    return true;
}

static bool append_axes(GString *yaml, char **pairs, GError **error)
{
    g_autoptr(json_t) axes = json_object();
    for (; pairs && *pairs; pairs++) {
        g_auto(GStrv) parts = cli_split_pair("axis", *pairs, error);
        if (!parts)
            return false;
        g_auto(GStrv) values = g_strsplit(parts[1], ",", -1);
        for (char **value = values; *value; value++) {
            json_t *integer = text_is_integer(*value) ? json_loads(*value, JSON_DECODE_ANY, NULL) : NULL;
            json_array_append_new(json_ensure_array(axes, parts[0]), integer ? integer : json_text(*value));
        }
    }
    g_autofree char *flow = json_dumps(axes, 0);
    if (json_object_size(axes))
        g_string_append_printf(yaml, "axes: %s\n", flow);
    return true;
}

static bool append_tolerance(GString *yaml, const char *key, const char *text, GError **error)
{
    double value = -1;
    if (!text)
        return true;
    if (!text_to_number(text, &value) || value < 0)
        return fail(error, ERROR_INPUT, "--%s: expected a number such as 1e-9, found \"%s\"", key, text);
    g_string_append_printf(yaml, "  %s: %s\n", key, text);
    return true;
}

static bool append_parity(GString *yaml, const Ab *ab, GError **error)
{
    if (ab->rtol || ab->atol || ab->ignore_output || ab->ignore_files)
        g_string_append(yaml, "parity:\n");
    if (ab->ignore_output)
        g_string_append(yaml, "  output: false\n");
    if (ab->ignore_files)
        g_string_append(yaml, "  files: false\n");
    return append_tolerance(yaml, "rtol", ab->rtol, error) && append_tolerance(yaml, "atol", ab->atol, error);
}

static char *write_spec(const Ab *ab, const Cli *cli, const Overrides *overrides, GError **error)
{
    g_autoptr(GString) yaml = g_string_new(NULL);
    g_autofree char *project = g_path_get_basename(ab->top);
    g_autofree char *name = g_strconcat("ab-", project, NULL);
    append(yaml, "name: ", overrides->name ? overrides->name : name, AS_LITERAL, "\n");
    append(yaml, "source: ", ab->cwd, AS_LITERAL, "\nvariants:\n");
    append(yaml, "  baseline: {ref: ", ab->base, AS_LITERAL, "}\n");
    append(yaml, ab->test ? "  candidate: {ref: " : "  candidate: {path: ", ab->test ? ab->test : ab->cwd,
           AS_LITERAL, "}\n");
    if (ab->device)
        append(yaml, "device: ", ab->device, AS_LITERAL, "\n");
    if (ab->build)
        append(yaml, "build: ", ab->build, AS_WRITTEN, "\n");
    if (ab->file) {
        g_autofree char *file = g_canonicalize_filename(ab->file, ab->cwd);
        g_autofree char *active = g_find_program_in_path("python3");
        if (ab->python || active)
            append(yaml, "python: ", ab->python ? ab->python : active, ab->python ? AS_WRITTEN : AS_LITERAL,
                   "\n");
        append(yaml, "workload: {python: ", file, AS_LITERAL, "}\n");
    } else {
        g_autofree char *command = join_command(cli->rest);
        append(yaml, "workload: {command: ", command, AS_WRITTEN, "}\n");
    }
    if (!append_env(yaml, ab, error) || !append_axes(yaml, overrides->axes, error))
        return NULL;
    for (char **glob = overrides->cases; glob && *glob; glob++)
        append(yaml, glob == overrides->cases ? "cases: [" : ", ", *glob, AS_LITERAL, glob[1] ? "" : "]\n");
    if (overrides->rounds)
        append(yaml, "measure: {rounds: {max: ", overrides->rounds, AS_LITERAL, "}}\n");
    for (char **glob = ab->accept; glob && *glob; glob++)
        append(yaml, glob == ab->accept ? "gate: {accept: [" : ", ", *glob, AS_LITERAL,
               glob[1] ? "" : "]}\n");
    return append_parity(yaml, ab, error) ? g_strdup(yaml->str) : NULL;
}

static bool read_arguments(Ab *ab, const Cli *cli, GError **error)
{
    guint count = g_strv_length(cli->args);
    if (!cli->rest && count && g_str_has_suffix(cli->args[count - 1], ".py"))
        ab->file = cli->args[--count];
    if (count > 2 || (!ab->file && (!cli->rest || !*cli->rest)))
        return fail(error, ERROR_INPUT,
                    "usage: matrixctl ab %s\nhint: say what to measure, as in `matrixctl ab bench.py` or "
                    "`matrixctl ab --build make -- ./program`",
                    cli->command->arguments);
    if (ab->file && !g_file_test(ab->file, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_INPUT, "there is no file %s", ab->file);
    ab->base = count > 0 ? cli->args[0] : "HEAD";
    ab->test = count > 1 ? cli->args[1] : NULL;
    ab->cwd = realpath(".", NULL);
    ab->top = git_read(&(Git){ .dir = "." }, NULL, "rev-parse", "--show-toplevel", NULL);
    if (!ab->cwd || !ab->top)
        return fail(error, ERROR_INPUT,
                    "ab compares revisions of a git repository, and this folder is in none");
    g_autofree char *base = refs_resolve(ab->top, ab->base, error);
    if (!base || !ab->test)
        return base != NULL;
    g_autofree char *test = refs_resolve(ab->top, ab->test, error);
    return test != NULL;
}

static bool is_same_code(const Pin *first, const Pin *second)
{
    if (!first || !second)
        return false;
    g_autoptr(json_t) first_trees = records_to_json(pinned_tree_type(), first->trees);
    g_autoptr(json_t) second_trees = records_to_json(pinned_tree_type(), second->trees);
    return json_equal(first_trees, second_trees);
}

bool command_ab(Cli *cli, GError **error)
{
    g_auto(Ab) ab = { 0 };
    Overrides overrides = { 0 };
    Viewing viewing = { 0 };
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("build", &ab.build, "Run this in each checkout first", "COMMAND"),
        TEXT_OPTION("python", &ab.python, "The interpreter, instead of the python3 on your PATH", "PATH"),
        TEXT_OPTION("device", &ab.device, "cpu (the default), gpu, or a GPU's UUID, index or model",
                    "DEVICE"),
        LIST_OPTION("env", &ab.env, "Set a variable on both sides; repeatable", "NAME=VALUE"),
        TEXT_OPTION("rtol", &ab.rtol, "Let floats differ by this much of the baseline's value", "NUMBER"),
        TEXT_OPTION("atol", &ab.atol, "Let floats differ by this much", "NUMBER"),
        LIST_OPTION("accept", &ab.accept, "Let no change in these cases block; repeatable", "GLOB"),
        FLAG_OPTION("ignore-output", 0, &ab.ignore_output, "Do not compare what the command prints"),
        FLAG_OPTION("ignore-files", 0, &ab.ignore_files, "Do not compare the files that it writes"),
        FLAG_OPTION("print-spec", 0, &ab.print_spec, "Print the spec instead of running it"),
        OVERRIDE_OPTIONS(overrides), VIEWING_OPTIONS(viewing));
    if (!cli_read(cli, options, 0, 3, error) || !read_arguments(&ab, cli, error))
        return false;
    g_autofree char *text = write_spec(&ab, cli, &overrides, error);
    if (!text)
        return false;
    overrides.axes = NULL; /* they are in the spec now */
    g_autoptr(Submission) submission = submission_of_text(text, "ab", ab.cwd, &overrides, error);
    g_autoptr(Spec) spec = submission ? spec_load(submission, error) : NULL;
    if (!spec)
        return false;
    if (ab.print_spec) {
        fputs(text, stdout);
        return true;
    }

    caller_describe(submission);
    cli->link = link_open_or_embed(cli->socket, cli->original, error);
    int64_t id = cli->link ? upload_pack_and_submit(cli->link, spec, submission, true, error) : 0;
    if (!id)
        return false;
    if (is_same_code(list_find(submission->pins, "baseline"), list_find(submission->pins, "candidate")))
        cli_say("note: both sides are the same code, so this measures only noise");
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    return follow_job(cli, job, false, &viewing, error);
}
