/* matrixctl changes and rename. */
#include "client/lib/history.h"

#include <inttypes.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/render/rows.h"
#include "client/render/values.h"
#include "schema/util/text.h"

/* A row of `changes` has a series' members and then a step's. These are the ones that need formatting. */
#define CHANGE(X) X(TEXT, unit) SERIES_STEP(X)
DECLARE_RECORD(Change, change, CHANGE)

static char *show_previous(const void *step)
{
    return values_revision(((const Change *)step)->previous, false);
}

static char *show_revision(const void *step)
{
    return values_revision(((const Change *)step)->revision, false);
}

static char *show_ratio(const void *step)
{
    return values_ratio(((const Change *)step)->ratio, NAN, NAN);
}

static char *show_levels(const void *record)
{
    const Change *step = record;
    g_autofree char *before = text_quantity(step->before, step->unit);
    g_autofree char *after = text_quantity(step->after, step->unit);
    return g_strconcat(before, " → ", after, NULL);
}

static char *show_environment(const void *step)
{
    enum { SHOWN = 3 };
    const GPtrArray *changes = ((const Change *)step)->environment;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(changes->len, SHOWN); i++) {
        g_autofree char *change = values_change(changes->pdata[i]);
        g_string_append_printf(text, "%s%s", i ? "; " : "changed too: ", change);
    }
    if (changes->len > SHOWN)
        g_string_append_printf(text, "; and %u more", changes->len - SHOWN);
    return text->len ? g_strdup(text->str) : NULL;
}

static const ColumnStyle styles[] = {
    { "previous", .show = show_previous },
    { "revision", .show = show_revision },
    { "ratio", true, show_ratio },
    { "level", .show = show_levels },
    { "environment", .show = show_environment },
    { 0 },
};

static const RowLayout for_people = {
    change_type, "name,case,variant,metric,device,previous,revision,time,ratio,level,environment", styles
};
static const RowLayout for_csv = {
    change_type,
    "series,name,case,variant,metric,device,previous,revision,job,time,ratio,before,after,unit,environment",
    (const ColumnStyle[]){ { "environment", .show = show_environment }, { 0 } }
};

typedef struct {
    json_t *rows;
    int64_t series;
} Found;

static void collect_steps(void *data, const SeriesHistory *series)
{
    Found *found = data;
    SeriesHistory bare = *series;
    bare.steps = NULL;
    EACH(const SeriesStep, step, series->steps) {
        json_t *row = series_history_to_json(&bare);
        json_object_del(row, "steps");
        json_object_update_new(row, series_step_to_json(step));
        json_array_append_new(found->rows, row);
    }
    found->series++;
}

bool command_changes(Cli *cli, GError **error)
{
    SeriesFilter filter = { 0 };
    if (!cli_read(cli, OPTIONS(SERIES_OPTIONS(filter)), 0, 0, error) || !cli_connect(cli, error))
        return false;
    g_autoptr(json_t) rows = json_array();
    Found found = { rows, 0 };
    if (!history_visit(cli->link, &filter, false, collect_steps, &found, error))
        return false;
    rows_print(cli->format, cli->format == FORMAT_CSV ? &for_csv : &for_people, rows);
    int64_t count = (int64_t)json_array_size(rows);
    if (found.series == 0)
        cli_say("no series match: `matrixctl results --latest` lists what there is");
    else if (cli->format == FORMAT_TABLE)
        cli_say("%" PRId64 " step%s in %" PRId64 " series", count, plural(count), found.series);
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
