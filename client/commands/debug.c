/* matrixctl debug. It finds the case in the job's report, and daemon/runner/debug/ does the rest. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/fetch.h"
#include "client/lib/lease.h"
#include "schema/job_folder.h"
#include "schema/spec/cases.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

/* A name, or else a role. */
static const char *choose_variant(const Report *report, const char *word, GError **error)
{
    if (!word) {
        const ReportVariant *candidate = report_find_variant(report, ROLE_CANDIDATE);
        if (!candidate)
            candidate = report_find_variant(report, ROLE_BASELINE);
        return candidate ? candidate->name : "";
    }
    if (list_find(report->variants, word) || report->members)
        return word;
    EACH(const ReportVariant, variant, report->variants)
        if (streq(variant_role_names[variant->role], word))
            return variant->name;
    g_autofree const char **names = list_names(report->variants);
    cli_choose("variant", "variant", word, names, error);
    return NULL;
}

/* A case's whole name, or a benchmark or glob that only one case matches. */
static char *choose_case(const Report *report, const char *word, GError **error)
{
    if (list_find(report->cases, word))
        return g_strdup(word);
    g_autoptr(GPtrArray) cases = cases_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const ReportRow, row, report->cases) {
        if (!g_hash_table_add(seen, row->name))
            continue;
        Case *id = case_new(row->benchmark ? row->benchmark : row->name);
        set_text(&id->name, row->name);
        g_ptr_array_add(cases, id);
    }
    g_autoptr(GPtrArray) globs = texts_new();
    texts_add(globs, word);
    if (!cases_select(cases, globs, error))
        return NULL;
    const Case *first = cases->pdata[0];
    if (cases->len > 1)
        return fail_null(error, ERROR_INPUT, "%u cases match \"%s\": name one, such as \"%s\"", cases->len,
                         word, first->name);
    return g_strdup(first->name);
}

/* The baseline has no rows of its own. */
static const ReportRow *find_row(const Report *report, const DebugPlan *plan)
{
    EACH(const ReportRow, row, report->cases)
        if (streq(row->name, plan->name) && streq(row->variant, plan->variant))
            return row;
    return list_find(report->cases, plan->name);
}

static bool make_plan(DebugPlan *plan, const Report *report, const char *name, const char *variant,
                      GError **error)
{
    if (report->origin)
        return fail(error, ERROR_INPUT,
                    "job %" PRId64 " was imported from an archive, so it has no build or workload to "
                    "run\nhint: do this on %s, where it is job %" PRId64,
                    report->job, report->origin->host, report->origin->job);
    if (report->imported)
        return fail(error, ERROR_INPUT, "job %" PRId64 " was imported, so it has no build or workload to run",
                    report->job);
    plan->variant = g_strdup(choose_variant(report, variant, error));
    if (!plan->variant)
        return false;
    /* A job that crashed or hung early has no rows, and then its workload is asked. */
    plan->name = report->cases->len ? choose_case(report, name, error) : g_strdup(name);
    if (!plan->name)
        return false;
    const ReportRow *row = find_row(report, plan);
    if (!row)
        return true;
    plan->target = g_strdup(row->target);
    plan->axes = pairs_new();
    EACH(const Pair, axis, row->axes)
        pairs_add(plan->axes, axis->name, axis->text);
    Result result = report_row_result(row);
    plan->timed = result >= RESULT_SLOWER && result <= RESULT_TIMED;
    return true;
}

static bool read_amount(DebugPlan *plan, const char *calls, const char *duration, GError **error)
{
    if (calls && duration)
        return fail(error, ERROR_INPUT, "--calls does not go with --duration");
    if (duration && (!text_to_duration(duration, &plan->duration_ns) || plan->duration_ns <= 0))
        return fail(error, ERROR_INPUT, "--duration: expected a time such as 5s, found \"%s\"", duration);
    return cli_read_number("calls", calls, 1, &plan->calls, error);
}

/* matrix-run shares the connection, so that the device is held until all that it started has ended. */
static bool run(Cli *cli, const json_t *reply, const char *tool, GError **error)
{
    g_auto(Fd) shared = dup(link_fd(cli->link));
    g_autofree char *number = g_strdup_printf("%d", shared);
    g_autofree char *runner = paths_program("matrix-run");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, runner, "debug", json_get_text(reply, "folder"), json_get_text(reply, "device"), number,
             tool);
    if (tool)
        strv_add_all(builder, (const char *const *)cli->rest + 1);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return lease_run(cli, argv, tool ? cli->rest[0] : "the case", error);
}

bool command_debug(Cli *cli, GError **error)
{
    const char *variant = NULL, *calls = NULL, *duration = NULL;
    const GOptionEntry *options =
        OPTIONS(TEXT_OPTION("variant", &variant, "Whose build to run; by default the candidate's", "V"),
                TEXT_OPTION("calls", &calls,
                            "How many calls to make; by default 5, or 1 of a command or harness", "N"),
                TEXT_OPTION("duration", &duration,
                            "Go on calling for this long, as a sampling profiler needs", "TIME"));
    g_autoptr(DebugPlan) plan = debug_plan_new();
    if (!cli_read(cli, options, 2, 2, error) || !read_amount(plan, calls, duration, error) ||
        !link_check_local(cli->socket, "debug", error))
        return false;
    /* On the user's PATH, which need not be the job's. */
    bool has_tool = cli->rest && *cli->rest;
    g_autofree char *tool = has_tool ? g_find_program_in_path(cli->rest[0]) : NULL;
    if (has_tool && !tool) {
        cli_say("error: cannot run %s: there is no such program", cli->rest[0]);
        cli->status = 127;
        return true;
    }
    cli->link = link_open_or_embed(cli->socket, cli->original, error);
    g_autoptr(Report) report = cli->link ? fetch_report(cli->link, cli->args[0], false, error) : NULL;
    if (!report || !make_plan(plan, report, cli->args[1], variant, error))
        return false;
    json_t *request = debug_plan_to_json(plan);
    json_set_text(request, "op", "debug");
    json_set_int(request, "job", report->job);
    g_clear_pointer(&report, report_free);
    g_autoptr(json_t) reply = lease_await(cli, request, error);
    return reply && run(cli, reply, tool, error);
}
