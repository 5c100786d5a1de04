/* matrixctl ab: writes the spec for a plain two-way comparison, and submits it. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/ab/arguments.h"
#include "client/lib/ab/spec.h"
#include "client/lib/follow.h"
#include "client/lib/sources/caller.h"
#include "client/lib/upload.h"
#include "schema/util/text.h"

static bool is_same_code(const Pin *first, const Pin *second)
{
    if (!first || !second)
        return false;
    g_autoptr(json_t) first_trees = records_to_json(pinned_tree_type(), first->trees);
    g_autoptr(json_t) second_trees = records_to_json(pinned_tree_type(), second->trees);
    return json_equal(first_trees, second_trees);
}

/* Returns the job's id once it has ended; or 0, with no error if the spec was only to be printed. */
static int64_t run_job(const Ab *ab, Cli *cli, GError **error)
{
    g_autofree char *text = ab_write_spec(ab, error);
    Overrides overrides = ab->options.overrides;
    overrides.axes = NULL; /* they are in the spec now */
    g_autoptr(Submission) submission =
        text ? submission_of_text(text, "ab", ab->cwd, &overrides, error) : NULL;
    g_autoptr(Spec) spec = submission ? spec_load(submission, error) : NULL;
    if (spec && ab->options.print_spec)
        fputs(text, stdout);
    if (!spec || ab->options.print_spec)
        return 0;

    bool is_first = !cli->link;
    if (is_first)
        cli->link = link_open_or_embed(cli->socket, cli->original, error);
    /* The caller's paths and CPUs mean nothing on another host. */
    if (!link_is_remote(cli->link))
        caller_describe(submission);
    int64_t id = cli->link ? upload_pack_and_submit(cli->link, spec, submission, true, error) : 0;
    if (!id)
        return 0;
    const Pin *baseline = list_find(submission->pins, "baseline");
    if (is_first && is_same_code(baseline, list_find(submission->pins, "candidate")))
        cli_say("note: both variants are the same code%s, so this measures only noise",
                baseline->suite && baseline->suite->edits ? " outside the suite" : "");
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    return follow_progress(cli->link, job, false, error);
}

/* What a command's program is may be known only once it is built. Returns the kind that the job found it to
 * be, or else WORKLOAD_COMMAND. */
static WorkloadKindId find_true_kind(Link *link, int64_t job)
{
    g_autoptr(JobStatus) status = link_ask_record(
        link, json_pack("{ss sI}", "op", "wait", "job", (json_int_t)job), "status", job_status_type(), NULL);
    const char *name = status && status->error ? status->error->kind : NULL;
    int kind = name ? text_index(name, workload_kind_names) : -1;
    return kind < 0 ? WORKLOAD_COMMAND : (WorkloadKindId)kind;
}

bool command_ab(Cli *cli, GError **error)
{
    g_auto(Ab) ab = { 0 };
    AbOptions *given = &ab.options;
    Viewing viewing = { 0 };
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("build", &given->build, "Run this in each checkout first", "COMMAND"),
        FLAG_OPTION("install", 0, &given->install, "Install each checkout in an environment of its own"),
        TEXT_OPTION("kind", &given->kind,
                    "python, asv, pytest, command, harness, google_benchmark or nvbench", "KIND"),
        LIST_OPTION("suite", &given->suite, "Give both variants the candidate's copy of this; repeatable",
                    "PATH"),
        TEXT_OPTION("python", &given->python, "The interpreter, instead of the python3 on your PATH", "PATH"),
        TEXT_OPTION("device", &given->device, "cpu (the default), gpu, or a GPU's UUID, index or model",
                    "DEVICE"),
        LIST_OPTION("env", &given->env, "Set a variable on both variants; repeatable", "NAME=VALUE"),
        TEXT_OPTION("rtol", &given->rtol, "Let floats differ by this much of the baseline's value", "NUMBER"),
        TEXT_OPTION("atol", &given->atol, "Let floats differ by this much", "NUMBER"),
        LIST_OPTION("accept", &given->accept, "Let no change in these cases block; repeatable", "GLOB"),
        FLAG_OPTION("ignore-output", 0, &given->ignore_output, "Do not compare what the command prints"),
        FLAG_OPTION("ignore-files", 0, &given->ignore_files, "Do not compare the files that it writes"),
        FLAG_OPTION("print-spec", 0, &given->print_spec, "Print the spec instead of running it"),
        OVERRIDE_OPTIONS(given->overrides), VIEWING_OPTIONS(viewing));
    if (!cli_read(cli, options, 0, G_MAXUINT, error) || !ab_read_arguments(&ab, cli, error))
        return false;
    int64_t id = run_job(&ab, cli, error);
    if (id && ab.kind == WORKLOAD_COMMAND) {
        ab.kind = find_true_kind(cli->link, id);
        if (ab.kind != WORKLOAD_COMMAND) {
            cli_say("note: the program that was built times itself, so it is run as a %s workload",
                    workload_kind_names[ab.kind]);
            id = run_job(&ab, cli, error);
        }
    }
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    return id ? follow_report(cli, job, &viewing, error) : !*error;
}
