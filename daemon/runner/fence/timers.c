/* The rule against timing, as a whole, a command that times itself. */
#include "schema/spec/timers.h"
#include "daemon/runner/fence/rules.h"
#include "daemon/runner/process/launched.h"
#include "schema/spec/suite.h"
#include "schema/util/fs.h"
#include "schema/util/paths.h"

static bool is_guarded(const PlacedVariant *placed)
{
    const Workload *workload = &placed->variant->workload;
    return workload->kind == WORKLOAD_COMMAND && !workload->is_whole;
}

static char *describe_remedy(const Timer *timer, bool is_direct)
{
    const char *kind = workload_kind_names[timer->kind];
    if (timer->kind == WORKLOAD_ASV)
        return g_strdup(
            "Name the folder of the benchmarks: `matrixctl ab FOLDER`, or `workload: {asv: FOLDER}`");
    if (timer->kind == WORKLOAD_PYTEST)
        return g_strdup("Name the tests: `matrixctl ab PATH`, or `workload: {pytest: ARGUMENTS}`");
    if (timer->kind == WORKLOAD_HARNESS)
        return g_strdup("Have it write its results to $MATRIX_OUTPUT, and use `ab --kind harness` or "
                        "`workload: {harness: COMMAND}`");
    return g_strdup_printf(
        "%s `ab --kind %s`, or `workload: {%s: COMMAND}`",
        is_direct ? "Use" : "Let the command pass its arguments on to that program, and use", kind, kind);
}

/* `is_direct` says that the tool would get arguments that were added to the command. */
static bool refuse(const PlacedVariant *placed, const Timer *timer, const char *file, bool is_direct,
                   GError **error)
{
    Failure *blame = placed->attempt->blame;
    blame->cause = FAILURE_TIMES_ITSELF;
    if (is_direct && (timer->kind == WORKLOAD_GOOGLE_BENCHMARK || timer->kind == WORKLOAD_NVBENCH))
        set_text(&blame->kind, workload_kind_names[timer->kind]);
    g_autofree char *remedy = describe_remedy(timer, is_direct);
    return fail(
        error, ERROR_FAILED,
        "runs %s (%s), which chooses for how long to run, so the command's time says nothing of its "
        "speed. %s. If its work is fixed, use `ab --kind command`, or `command: {run: COMMAND, whole: true}`",
        timer->name, file, remedy);
}

bool timers_check_command(const PlacedVariant *placed, GError **error)
{
    if (!is_guarded(placed))
        return true;
    const char *command = placed->variant->workload.text;
    g_auto(GStrv) env = variant_environment(placed);
    g_autoptr(GString) expanded = g_string_new(command);
    g_string_replace(expanded, "${MATRIX_BUILD}", "$MATRIX_BUILD", 0);
    g_string_replace(expanded, "$MATRIX_BUILD", g_environ_getenv(env, "MATRIX_BUILD"), 0);
    const Timer *timer =
        timer_of_command(expanded->str, variant_start_dir(placed), g_environ_getenv(env, "PATH"));
    return !timer || refuse(placed, timer, "in its command", true, error);
}

static bool uses_pytest_plugin(const Account *account)
{
    EACH(const Use, use, account->footprint->uses)
        if (use->imported &&
            (strstr(use->path, "/pytest_benchmark/") || strstr(use->path, "/pytest_codspeed/")))
            return true;
    return false;
}

/* A large library of another project's may have benchmarks of its own in it, which nothing calls. */
static bool is_suspect_binary(const Account *account, const Use *use)
{
    bool is_the_tools = strstr(use->path, "benchmark") || strstr(use->path, "nvbench");
    return use->started || (use->loaded && (account_land(account, use).kind != LAND_OUTSIDE || is_the_tools));
}

static bool is_suspect_module(const Use *use)
{
    return use->imported && (!strstr(use->path, "-packages/") || suite_is_module_name(basename(use->path)));
}

/* The uses of files that may be timers, borrowed. */
static GPtrArray *list_suspects(const Account *account)
{
    GPtrArray *suspects = g_ptr_array_new();
    bool has_plugin = uses_pytest_plugin(account);
    EACH(Use, use, account->footprint->uses)
        if (use_takes_content(use) && account_land(account, use).kind != LAND_MATRIXD &&
            (is_suspect_binary(account, use) || (use->imported && timer_of_path(use->path)) ||
             (has_plugin && is_suspect_module(use))))
            g_ptr_array_add(suspects, use);
    return suspects;
}

/* An image's files can be read only from inside. Each copy is named by its place among the suspects. */
static bool copy_private(const PlacedVariant *placed, const GPtrArray *suspects, const char *folder,
                         GError **error)
{
    g_autofree char *worker = paths_program("matrix-worker");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    strv_add(words, worker, "copy", folder);
    bool is_needed = false;
    EACH(const Use, use, suspects) {
        strv_add(words, use->is_private ? use->path : "");
        is_needed = is_needed || use->is_private;
    }
    if (!is_needed)
        return true;
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_auto(GStrv) env = variant_environment(placed);
    if (!fs_remove(folder, error) || !fs_make_dir(folder, error))
        return false;
    g_autofree char *answer = launched_ask_argv(placed->launcher, env, (const char *const *)argv);
    return answer || fail(error, ERROR_FAILED,
                          "runs programs of its image that could not be copied to %s, to see whether they "
                          "time themselves",
                          folder);
}

/* `file` is where this process can read it. */
static const Timer *find_timer(const Account *account, const Use *use, const char *file)
{
    if ((use->started || use->imported) && timer_of_path(use->path))
        return timer_of_path(use->path);
    if (is_suspect_binary(account, use))
        return timer_in_binary(file);
    g_autofree char *text = fs_read_trimmed(file);
    return text ? timer_in_tests(text) : NULL;
}

static bool is_called_directly(const PlacedVariant *placed, const Use *use)
{
    g_autoptr(GPtrArray) programs = timer_programs(placed->variant->workload.text);
    g_autofree char *started = g_path_get_basename(use->spelled);
    g_autofree char *named = programs->len == 1 ? g_path_get_basename(programs->pdata[0]) : NULL;
    return use->started && streq(named, started);
}

bool rule_timers(const Evidence *evidence, const Account *account, GError **error)
{
    if (!is_guarded(account->placed))
        return true;
    g_autoptr(GPtrArray) suspects = list_suspects(account);
    g_autofree char *copies = g_build_filename(account->placed->attempt->scratch_dir, "suspects", NULL);
    if (!copy_private(account->placed, suspects, copies, error))
        return false;
    EACH(const Use, use, suspects) {
        g_autofree char *copy = g_strdup_printf("%s/%u", copies, use_index);
        const Timer *timer = find_timer(account, use, use->is_private ? copy : use->path);
        if (timer)
            return refuse(account->placed, timer, account_land(account, use).name,
                          is_called_directly(account->placed, use), error);
    }
    return fs_remove(copies, error);
}
