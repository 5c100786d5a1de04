/* matrixctl changes and rename. */
#include "client/lib/history.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/render/rows.h"
#include "client/render/values.h"
#include "schema/util/text.h"

void series_filter_init(SeriesFilter *filter)
{
    *filter = (SeriesFilter){ .entries = {
                                  TEXT_OPTION("name", &filter->name, "Jobs with this name", "GLOB"),
                                  TEXT_OPTION("case", &filter->cases, "These cases, or all of a benchmark's",
                                              "GLOB"),
                                  TEXT_OPTION("variant", &filter->variant, "These variants", "GLOB"),
                                  TEXT_OPTION("device", &filter->device, "These device models", "GLOB"),
                                  TEXT_OPTION("metric", &filter->metric,
                                              "These metrics, instead of completed_ns and time_ns", "GLOB"),
                              } };
}

void series_filter_clear(SeriesFilter *filter)
{
    for (const GOptionEntry *entry = filter->entries; entry->long_name; entry++)
        g_free(*(char **)entry->arg_data);
}

bool history_visit(Link *link, const SeriesFilter *filter, bool with_points,
                   void (*visit)(void *data, json_t *series), void *data, GError **error)
{
    g_autoptr(json_t) request = json_pack("{ss sb si}", "op", "history", "points", with_points, "after", 0);
    for (const GOptionEntry *entry = filter->entries; entry->long_name; entry++)
        if (*(char **)entry->arg_data)
            json_set_text(request, entry->long_name, *(char **)entry->arg_data);
    while (json_is_integer(json_object_get(request, "after"))) {
        g_autoptr(json_t) reply = link_ask(link, json_incref(request), error);
        json_t *page = json_object_get(reply, "history"), *series;
        size_t index;
        if (!reply)
            return false;
        json_array_foreach(json_object_get(page, "series"), index, series)
            visit(data, series);
        json_object_set(request, "after", json_object_get(page, "after"));
    }
    return true;
}

static char *show_previous(const json_t *step)
{
    return json_get_text(step, "previous") ? g_strndup(json_get_text(step, "previous"), 10) : NULL;
}

static char *show_levels(const json_t *step)
{
    g_autofree char *before = text_quantity(json_get_number(step, "before"), json_get_text(step, "unit"));
    g_autofree char *after = text_quantity(json_get_number(step, "after"), json_get_text(step, "unit"));
    return g_strconcat(before, " → ", after, NULL);
}

static char *show_environment(const json_t *step)
{
    enum { SHOWN = 3 };
    const json_t *changes = json_object_get(step, "environment");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(changes), SHOWN); i++) {
        g_autofree char *change = values_change(json_array_get(changes, i));
        g_string_append_printf(text, "%s%s", i ? "; " : "changed too: ", change);
    }
    if (json_array_size(changes) > SHOWN)
        g_string_append_printf(text, "; and %zu more", json_array_size(changes) - SHOWN);
    return text->len ? g_strdup(text->str) : NULL;
}

static const Column human_columns[] = {
    { .key = "name" },
    { .key = "case" },
    { .key = "variant" },
    { .key = "metric" },
    { .key = "device" },
    { .key = "previous", .show = show_previous },
    { .key = "revision", .show = values_revision },
    { .key = "time" },
    { .key = "ratio", .right = true, .show = values_ratio },
    { .key = "level", .show = show_levels },
    { .key = "environment", .show = show_environment },
    { 0 },
};

static const Column csv_columns[] = {
    { .key = "series" },
    { .key = "name" },
    { .key = "case" },
    { .key = "variant" },
    { .key = "metric" },
    { .key = "device" },
    { .key = "previous" },
    { .key = "revision" },
    { .key = "job" },
    { .key = "time" },
    { .key = "ratio" },
    { .key = "before" },
    { .key = "after" },
    { .key = "unit" },
    { .key = "environment", .show = show_environment },
    { 0 },
};

typedef struct {
    json_t *steps;
    int64_t series;
} Found;

static void collect_steps(void *data, json_t *series)
{
    Found *found = data;
    g_autoptr(json_t) steps = json_incref(json_object_get(series, "steps"));
    json_object_del(series, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *row = json_copy(series);
        json_object_update(row, json_array_get(steps, i));
        json_array_append_new(found->steps, row);
    }
    found->series++;
}

bool command_changes(Cli *cli, GError **error)
{
    g_auto(SeriesFilter) filter;
    series_filter_init(&filter);
    g_autoptr(json_t) steps = json_array();
    Found found = { steps, 0 };
    g_autoptr(Link) link = cli_parse(cli, (const GOptionEntry *[]){ filter.entries, NULL }, 0, 0, error)
                               ? link_open(cli->socket, error)
                               : NULL;
    if (!link || !history_visit(link, &filter, false, collect_steps, &found, error))
        return false;
    int64_t count = (int64_t)rows_print(stdout, cli->format,
                                        cli->format == FORMAT_CSV ? csv_columns : human_columns, steps);
    if (found.series == 0)
        cli_say("no series match: `matrixctl results --latest` lists what there is");
    else if (cli->format == FORMAT_TABLE)
        cli_say("%" PRId64 " step%s in %" PRId64 " series", count, plural(count), found.series);
    return true;
}

bool command_rename(Cli *cli, GError **error)
{
    gboolean undo = false;
    const GOptionEntry own[] = { FLAG_OPTION("undo", 0, &undo, "Separate what the same command joined"),
                                 { 0 } };
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 3, 3, error))
        return false;
    g_autoptr(Link) link = link_open(cli->socket, error);
    if (!link)
        return false;
    const char *name = cli->args[0], *from = cli->args[1], *to = cli->args[2];
    g_autoptr(json_t) reply = link_ask(
        link,
        json_pack("{ss ss ss ss sb}", "op", "rename", "name", name, "from", from, "to", to, "undo", undo),
        error);
    if (!reply)
        return false;
    cli_say("%" PRId64 " series of %s %s %s", json_get_int(reply, "series"), from,
            undo ? "no longer go on as" : "go on as", to);
    return true;
}
