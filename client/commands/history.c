/* matrixctl changes and rename. */
#include "client/lib/history.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/render/rows.h"
#include "client/render/steps.h"
#include "schema/util/text.h"

static const RowLayout for_csv = {
    .keys = "series,name,case,variant,metric,device,previous,revision,job,time,ratio,before,after,unit,"
            "environment,"
            "edited,commits,compare_url,blame,subject,tags,url,cause,cause_file,cause_line"
};

typedef struct {
    Format format;
    Table *table; /* for people; or else */
    json_t *rows;
    int64_t series, steps;
} Found;

/* In CSV the blamed commit stands for the blame, and the first cause for all. */
static void flatten_row(json_t *row, const SeriesStep *step)
{
    g_autofree char *environment = steps_environment(step);
    json_set_text(row, "environment", environment);
    if (step->range && step->range->commits != NO_INT)
        json_set_int(row, "commits", step->range->commits);
    if (step->range)
        json_set_text(row, "compare_url", step->range->url);
    if (step->blame) {
        g_autofree char *tags = texts_join(step->blame->tags, " ");
        json_set_text(row, "blame", step->blame->revision);
        json_set_text(row, "subject", step->blame->subject);
        json_set_text(row, "tags", tags);
        json_set_text(row, "url", step->blame->url);
    }
    if (step->causes->len == 0)
        return;
    const Cause *cause = step->causes->pdata[0];
    json_set_text(row, "cause", cause->name);
    json_set_text(row, "cause_file", cause->file ? cause->file : cause->library);
    if (cause->line != NO_INT)
        json_set_int(row, "cause_line", cause->line);
}

/* A row has a series' members and then a step's. */
static json_t *describe_row(SeriesHistory series, const SeriesStep *step, Format format)
{
    series.steps = NULL;
    json_t *row = series_history_to_json(&series);
    json_object_del(row, "steps");
    json_object_update_new(row, series_step_to_json(step));
    if (format == FORMAT_CSV)
        flatten_row(row, step);
    return row;
}

static void collect_steps(void *data, const SeriesHistory *series)
{
    Found *found = data;
    EACH(const SeriesStep, step, series->steps) {
        if (found->table)
            steps_table_add(found->table, series, step);
        else
            json_array_append_new(found->rows, describe_row(*series, step, found->format));
    }
    found->series++;
    found->steps += series->steps->len;
}

bool command_changes(Cli *cli, GError **error)
{
    SeriesFilter filter = { 0 };
    if (!cli_read(cli, OPTIONS(SERIES_OPTIONS(filter)), 0, 0, error) || !cli_connect(cli, error))
        return false;
    bool is_markdown = cli->format == FORMAT_MARKDOWN;
    g_autoptr(Table) table = is_markdown || cli->format == FORMAT_TABLE ? steps_table_new() : NULL;
    g_autoptr(json_t) rows = json_array();
    g_autoptr(History) history = history_new(cli->link);
    Found found = { cli->format, table, rows, 0, 0 };
    if (!history_visit(history, &filter, HISTORY_FOR_STEPS, collect_steps, &found, error))
        return false;
    if (!table)
        rows_print(cli->format, &for_csv, rows);
    else if (found.steps || is_markdown)
        table_print(table, stdout, is_markdown);
    if (found.series == 0)
        cli_say("no series match: `matrixctl results --latest` lists what there is");
    else if (cli->format == FORMAT_TABLE)
        cli_say("%" PRId64 " step%s in %" PRId64 " series", found.steps, plural(found.steps), found.series);
    return true;
}

bool command_rename(Cli *cli, GError **error)
{
    gboolean undo = false;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("undo", 0, &undo, "Separate what the same command joined"));
    if (!cli_read(cli, options, 3, 3, error) || !cli_connect(cli, error))
        return false;
    const char *name = cli->args[0], *from = cli->args[1], *to = cli->args[2];
    json_t *request =
        json_pack("{ss ss ss ss sb}", "op", "rename", "name", name, "from", from, "to", to, "undo", undo);
    g_autoptr(json_t) reply = link_ask(cli->link, request, error);
    if (!reply)
        return false;
    cli_say("%" PRId64 " series of %s %s %s", json_get_int(reply, "series"), from,
            undo ? "no longer go on as" : "go on as", to);
    return true;
}
