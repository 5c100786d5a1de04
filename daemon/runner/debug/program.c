/* The tool stays in the user's folder, so a shell takes the program to its own. Profilers follow that by
 * themselves, and valgrind when it is told to. gdb can change folder, so it is given the program itself where
 * the command is no more than that. */
#include "daemon/runner/debug/program.h"

#include <inttypes.h>

#include "daemon/runner/debug/words.h"
#include "daemon/runner/harness/sliced.h"
#include "daemon/runner/process/script.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

#define USERS_DIR_VARIABLE "MATRIX_DEBUG_FROM"
#define USERS_DIR "%q{" USERS_DIR_VARIABLE "}/"

/* Without the hook, a second `run` would start the program that was followed, with the wrong arguments. */
static const char gdb_restarts_shell[] = "define hook-run\n"
                                         "if $_inferior != 1\n"
                                         "eval \"kill inferiors %d\", $_inferior\n"
                                         "inferior 1\n"
                                         "end\n"
                                         "file /bin/sh\n"
                                         "end\n";

static const Purpose for_debugging = { .name = "time", .is_debugged = true };

static bool has_values(const Case *id, const GPtrArray *axes)
{
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        if (!streq(pairs_get(axes, value->axis), value->text))
            return false;
    }
    return true;
}

/* The row of a harness's case also has the harness's own name for it, and its own axes. */
static Case *find_case(const PlacedVariant *placed, GError **error)
{
    const DebugPlan *plan = placed->attempt->job->debug;
    if (variant_has_targets(placed) && !plan->target)
        return fail_null(error, ERROR_INPUT, "the job ended before it had any cases: see `matrixctl logs`");
    g_autoptr(GPtrArray) cases = cases_new();
    WorkloadKindId kind = placed->variant->workload.kind;
    bool lists_cases = kind == WORKLOAD_GOOGLE_BENCHMARK || kind == WORKLOAD_NVBENCH;
    cases_expand(cases, plan->target ? plan->target : workload_kind_names[kind], placed->attempt->spec->axes);
    if (lists_cases && cases->len == 1)
        return g_ptr_array_steal_index(cases, 0);
    EACH(const Case, id, cases)
        if (plan->axes ? has_values(id, plan->axes) : streq(id->name, plan->name))
            return g_ptr_array_steal_index(cases, id_index);
    g_autofree const char **names = list_names(cases);
    g_autofree char *message = text_unknown("case", plan->name, names);
    return fail_null(error, ERROR_INPUT, "%s", message);
}

static bool set_variables(Launch *launch, const PlacedVariant *placed, const Case *id, GError **error)
{
    const Attempt *attempt = placed->attempt;
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        launch_set(launch, value->axis, value->text);
    }
    if (placed->variant->setting.text)
        launch_set(launch, attempt->spec->compare, placed->variant->setting.text);
    if (!workload_kind(placed)->times_itself)
        return true;
    g_autofree char *output = turn_output_path(attempt);
    launch_set(launch, "MATRIX_OUTPUT", output);
    launch_set(launch, "MATRIX_TARGET", attempt->job->debug->target);
    g_autofree char *folder = g_path_get_dirname(output);
    return fs_remove(folder, error) && fs_make_dir(folder, error);
}

/* The variant's command, with the flags that select the case if its program has such. */
static char *find_command(Attempt *attempt, const PlacedVariant *placed, const Case *id, const Tool *tool,
                          GError **error)
{
    const DebugPlan *plan = attempt->job->debug;
    g_autoptr(Suite) suite = suite_new(attempt, suite_copy_case(id), plan->target != NULL);
    const Dialect *dialect;
    if (!sliced_find_dialect(suite, placed, &dialect, error))
        return NULL;
    /* A suite that could not be listed has a row under its own name. */
    if (!dialect || streq(plan->name, id->name)) {
        if (plan->duration_ns)
            return fail_null(error, ERROR_INPUT, "--duration is not for a command or a harness: use --calls");
        if (workload_kind(placed)->times_itself)
            tool_say("note: the harness runs all the cases that its command selects");
        return g_strdup(placed->variant->workload.text);
    }
    int64_t length_ns = dialect->is_profiled_once && tool->words && *tool->words ? LENGTH_ONCE : LENGTH_OWN;
    g_autoptr(SlicedSuite) sliced = sliced_new(suite, dialect, NULL, NULL);
    return sliced_script_for_case(sliced, placed, plan->name,
                                  plan->duration_ns ? plan->duration_ns : length_ns, error);
}

/* Calls stop at the first that does not exit as the command is meant to. */
static void add_shell(GStrvBuilder *argv, const PlacedVariant *placed, int64_t calls)
{
    g_autofree char *script =
        g_strdup_printf("cd \"$0\" || exit; exec </dev/null; matrix_calls=%" PRId64 "; "
                        "while [ $((matrix_calls -= 1)) -gt 0 ]; do \"$@\"; matrix_status=$?; "
                        "[ $matrix_status = %" PRId64 " ] || exit $matrix_status; done; exec \"$@\"",
                        calls, placed->attempt->spec->parity.status);
    strv_add(argv, "/bin/sh", "-c", script, variant_start_dir(placed));
}

/* valgrind starts anew in each program that it follows, and takes paths from that program's folder. Returns
 * the tool's words, with its paths anchored in the user's. */
static GStrv prepare_valgrind(Launch *launch, const Tool *tool)
{
    static const char usual[] = "--trace-children=yes"
                                " --cachegrind:cachegrind-out-file=" USERS_DIR "cachegrind.out.%p"
                                " --callgrind:callgrind-out-file=" USERS_DIR "callgrind.out.%p"
                                " --dhat:dhat-out-file=" USERS_DIR "dhat.out.%p"
                                " --massif:massif-out-file=" USERS_DIR "massif.out.%p";
    const char *own = g_environ_getenv(launch->env, "VALGRIND_OPTS");
    g_autofree char *options =
        g_strjoin(" ", usual, own ? own : g_environ_getenv(tool->users_env, "VALGRIND_OPTS"), NULL);
    g_autofree char *dir = g_get_current_dir();
    launch_set(launch, "VALGRIND_OPTS", options);
    launch_set(launch, USERS_DIR_VARIABLE, dir);
    GStrv words = g_strdupv(tool->words);
    bool is_valgrinds = false;
    for (char **word = words; *word; word++) {
        is_valgrinds = is_valgrinds || streq(basename(*word), "valgrind");
        if (!is_valgrinds ||
            !g_regex_match_simple("^--([a-z-]+-file|suppressions)=[^/%]", *word, G_REGEX_RAW, 0))
            continue;
        g_auto(GStrv) parts = g_strsplit(*word, "=", 2);
        g_free(*word);
        *word = streq(parts[0], "--suppressions") ? g_strconcat(parts[0], "=", dir, "/", parts[1], NULL)
                                                  : g_strconcat(parts[0], "=" USERS_DIR, parts[1], NULL);
    }
    return words;
}

bool program_debug(Attempt *attempt, const PlacedVariant *placed, const Tool *tool, int *status,
                   GError **error)
{
    const DebugPlan *plan = placed->attempt->job->debug;
    g_autoptr(Case) id = find_case(placed, error);
    g_autofree char *command = id ? find_command(attempt, placed, id, tool, error) : NULL;
    g_auto(Launch) launch = { 0 };
    if (!command || !launch_prepare(&launch, placed, &for_debugging, 0, error) ||
        !set_variables(&launch, placed, id, error))
        return false;
    bool is_gdb = tool_is_gdb(tool), is_once = plan->calls <= 1;
    g_strfreev(g_strv_builder_end(launch.argv));
    g_auto(GStrv) shell = script_argv(command);
    g_auto(GStrv) program = is_gdb ? words_of_program(placed, command, launch.env) : NULL;
    g_autofree char *with_exec =
        is_gdb && is_once && !program ? words_with_exec(placed, command, launch.env) : NULL;
    bool is_direct = program && is_once;
    if (with_exec)
        program = script_argv(with_exec);
    if (!is_direct)
        add_shell(launch.argv, placed, MAX(plan->calls, 1));
    strv_add_all(launch.argv, (const char *const *)(program ? program : shell));
    g_auto(GStrv) words = prepare_valgrind(&launch, tool);

    tool_say("running %s of %s in %s", plan->name, plan->variant, variant_start_dir(placed));
    if (with_exec)
        tool_say("note: gdb is given the program after `exec`, and the command ends there: %s", with_exec);
    else if (is_gdb && !is_direct)
        tool_say("note: this needs a shell, so gdb follows the first program that the shell starts");
    g_autofree char *gdb_commands =
        is_direct ? g_strdup_printf("set cwd %s\n", variant_start_dir(placed))
                  : g_strconcat(with_exec ? "" : "set follow-fork-mode child\n", gdb_restarts_shell, NULL);
    Launched process;
    if (!tool_start(&(Tool){ words, tool->users_env }, placed, &launch, gdb_commands, &process, error))
        return false;
    *status = tool_wait(&process);
    return true;
}
