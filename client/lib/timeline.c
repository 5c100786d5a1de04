#include "client/lib/timeline.h"

#include "client/lib/cli.h"
#include "client/lib/fetch.h"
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
    g_autoptr(GPtrArray) lanes = texts_new();
    json_t *event;
    size_t index;
    json_array_foreach(json_object_get(record, "events"), index, event) {
        const char *lane = json_get_text_or(event, "lane", "");
        if (texts_add_once(lanes, lane))
            add_name(events, "thread_name", process, lanes->len, json_text(lane));
        guint place = 0;
        g_ptr_array_find_with_equal_func(lanes, lane, g_str_equal, &place);
        json_set_int(event, "pid", process);
        json_set_int(event, "tid", place + 1);
        json_object_del(event, "lane");
        json_array_append(events, event);
    }
}

/* Leaves `*timeline` alone if there is no trace. */
static bool timeline_fetch(Link *link, const char *job, const char *glob, json_t **timeline, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    bool fetched = fetch_file(link, "timeline", job, memory, error);
    fclose(memory);
    if (!fetched)
        return false;
    g_autoptr(json_t) events = json_array();
    g_autofree char *of_benchmark = g_strconcat(glob ? glob : "", "[*", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        g_autoptr(json_t) record = json_loads(lines[i], 0, NULL);
        const char *name = json_get_text(record, "case");
        if (name && (!glob || text_matches(glob, name) || text_matches(of_benchmark, name)))
            add_process(events, record, i + 1);
    }
    if (json_array_size(events))
        *timeline = json_pack("{ss sO}", "displayTimeUnit", "ns", "traceEvents", events);
    return true;
}

bool timeline_print(Link *link, const char *job, const char *glob, GError **error)
{
    g_autoptr(json_t) timeline = NULL;
    if (!timeline_fetch(link, job, glob, &timeline, error))
        return false;
    if (!timeline)
        return fail(
            error, ERROR_INPUT,
            "job %s has no trace%s: only cases that were timed on a GPU, with measure.trace on, have one",
            job, glob ? " of such a case" : "");
    cli_print_json(stdout, timeline, FORMAT_JSONL);
    return true;
}

bool timeline_save(Link *link, const char *job, const char *dir, GError **error)
{
    g_autoptr(json_t) timeline = NULL;
    g_autofree char *path = g_build_filename(dir, "timeline.json", NULL);
    if (!timeline_fetch(link, job, NULL, &timeline, error))
        return false;
    return !timeline || json_write_file(path, timeline, error);
}
