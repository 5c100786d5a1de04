#include "client/lib/timeline.h"

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "schema/util/text.h"

static void add_name(json_t *events, const char *kind, int process, int64_t thread, json_t *name)
{
    json_array_append_new(events, json_pack("{ss ss si sI s{so}}", "ph", "M", "name", kind, "pid", process,
                                            "tid", (json_int_t)thread, "args", "name", name));
}

static void add_process(json_t *events, const json_t *record, int process)
{
    add_name(events, "process_name", process, 0,
             json_sprintf("%s, %s", json_get_text(record, "case"), json_get_text(record, "variant")));
    g_autoptr(json_t) threads = json_object();
    json_t *event;
    size_t index;
    json_array_foreach(json_object_get(record, "events"), index, event) {
        const char *lane = json_get_text_or(event, "lane", "");
        if (!json_object_get(threads, lane)) {
            json_set_int(threads, lane, (int64_t)json_object_size(threads) + 1);
            add_name(events, "thread_name", process, json_get_int(threads, lane), json_text(lane));
        }
        json_set_int(event, "pid", process);
        json_set_int(event, "tid", json_get_int(threads, lane));
        json_object_del(event, "lane");
        json_array_append(events, event);
    }
}

json_t *timeline_fetch(Link *link, const char *job, const char *glob, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    bool fetched = follow_file(link, "timeline", job, memory, false, error);
    fclose(memory);
    if (!fetched)
        return NULL;
    json_t *events = json_array();
    g_autofree char *of_benchmark = g_strconcat(glob ? glob : "", "[*", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        g_autoptr(json_t) record = json_loads(lines[i], 0, NULL);
        const char *name = json_get_text(record, "case");
        if (name && (!glob || text_matches(glob, name) || text_matches(of_benchmark, name)))
            add_process(events, record, i + 1);
    }
    return json_pack("{ss so}", "displayTimeUnit", "ns", "traceEvents", events);
}

bool command_timeline(Cli *cli, GError **error)
{
    g_autofree char *glob = NULL;
    const GOptionEntry own[] = { TEXT_OPTION("case", &glob, "Only these cases", "GLOB"), { 0 } };
    g_autoptr(Link) link = cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 1, 1, error)
                               ? link_open(cli->socket, error)
                               : NULL;
    g_autoptr(json_t) timeline = link ? timeline_fetch(link, cli->args[0], glob, error) : NULL;
    if (timeline && json_array_size(json_object_get(timeline, "traceEvents")) == 0)
        return fail(
            error, ERROR_INPUT,
            "job %s has no trace%s: only cases that were timed on a GPU, with measure.trace on, have one",
            cli->args[0], glob ? " of such a case" : "");
    if (timeline)
        cli_print_json(stdout, timeline, FORMAT_JSONL);
    return timeline != NULL;
}
