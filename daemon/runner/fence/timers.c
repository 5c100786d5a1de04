/* The rule against timing, as a whole, a command that times itself. */
#include "schema/spec/timers.h"
#include "daemon/runner/fence/rules.h"
#include "schema/spec/suite.h"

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
static const Timer *find_timer(const Account *account, const Use *use, bool has_plugin)
{
    LandKind land = account_land(account, use).kind;
    if (land == LAND_MATRIXD || !use_takes_content(use))
        return NULL;
    if ((use->started || use->imported) && timer_of_path(use->path))
        return timer_of_path(use->path);
    bool is_the_tools = strstr(use->path, "benchmark") || strstr(use->path, "nvbench");
    if (use->started || (use->loaded && (land != LAND_OUTSIDE || is_the_tools)))
        return timer_in_binary(use->path);
    g_autofree char *name = g_path_get_basename(use->path);
    if (!has_plugin || !use->imported || (strstr(use->path, "-packages/") && !suite_is_module_name(name)))
        return NULL;
    g_autofree char *text = fs_read_trimmed(use->path);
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
    bool has_plugin = uses_pytest_plugin(account);
    EACH(const Use, use, account->footprint->uses) {
        const Timer *timer = find_timer(account, use, has_plugin);
        if (timer)
            return refuse(account->placed, timer, account_land(account, use).name,
                          is_called_directly(account->placed, use), error);
    }
    return true;
}
