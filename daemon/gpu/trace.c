#include "daemon/gpu/trace.h"

#include <stddef.h>

#include "schema/util/text.h"

#define AT(member) offsetof(Event, member)

static const char *const kind_names[] = { "call",    "kernel", "copy",   "memset", "memory", "range",
                                          "loading", "own",    "failed", "span",   NULL };
/* The numbers of each kind of line, ending with 0. */
static const size_t layouts[][11] = {
    [EVENT_CALL] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(is_runtime) },
    [EVENT_KERNEL] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(grid[0]), AT(grid[1]), AT(grid[2]),
                       AT(block[0]), AT(block[1]), AT(block[2]) },
    [EVENT_COPY] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(bytes), AT(direction), AT(memory),
                     AT(runtime_id), AT(source) },
    [EVENT_MEMSET] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(bytes) },
    [EVENT_MEMORY] = { AT(id), AT(start_ns), AT(operation), AT(memory), AT(bytes), AT(address) },
    [EVENT_RANGE] = { AT(id), AT(start_ns), AT(end_ns) },
    [EVENT_LOADING] = { AT(id), AT(start_ns), AT(end_ns) },
    [EVENT_OWN] = { AT(id) },
    [EVENT_FAILED] = { AT(id) },
    [EVENT_SPAN] = { AT(id), AT(start_ns), AT(end_ns) },
};

Trace *trace_new(void)
{
    Trace *trace = g_new0(Trace, 1);
    trace->events = g_ptr_array_new_with_free_func(g_free);
    trace->strings = g_string_chunk_new(4096);
    return trace;
}

void trace_free(Trace *trace)
{
    if (!trace)
        return;
    g_ptr_array_unref(trace->events);
    g_string_chunk_free(trace->strings);
    g_free(trace->lost);
    g_free(trace->cupti);
    g_free(trace);
}

static void lose(Trace *trace, const char *reason)
{
    if (!trace->lost)
        trace->lost = g_strdup(reason);
}

static Event *parse_event(Trace *trace, EventKind kind, char *rest)
{
    g_autofree Event *event = g_new(Event, 1);
    *event = (Event){ .kind = kind, .process = trace->processes };
    for (const size_t *offset = layouts[kind]; *offset; offset++) {
        char *end;
        uint64_t number = g_ascii_strtoull(rest, &end, 10);
        if (end == rest) {
            lose(trace, "the trace file is damaged");
            return NULL;
        }
        memcpy((char *)event + *offset, &number, sizeof number);
        rest = end;
    }
    if (kind == EVENT_MEMORY)
        event->end_ns = event->start_ns;
    event->name = g_string_chunk_insert_const(trace->strings, g_strchug(rest));
    return g_steal_pointer(&event);
}

/* A runtime call goes ahead of a driver call that starts with it, so that it is seen to contain it. */
static int by_start(const void *a, const void *b)
{
    const Event *first = *(Event *const *)a, *second = *(Event *const *)b;
    if (first->start_ns != second->start_ns)
        return first->start_ns < second->start_ns ? -1 : 1;
    return (int)second->is_runtime - (int)first->is_runtime;
}

static GPtrArray *parse(Trace *trace, const char *text)
{
    GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
    bool ended = false;
    for (const char *newline; (newline = strchr(text, '\n')); text = newline + 1) {
        g_autofree char *line = g_utf8_make_valid(text, newline - text);
        char *rest = line + strcspn(line, " ");
        if (*rest)
            *rest++ = '\0';
        int kind = text_index(line, kind_names);
        Event *event = kind >= 0 ? parse_event(trace, (EventKind)kind, rest) : NULL;
        if (event)
            g_ptr_array_add(events, event);
        if (streq(line, "lost"))
            lose(trace, rest);
        if (streq(line, "cupti") && !trace->cupti)
            trace->cupti = g_strdup(rest);
        /* A process that calls exec starts again in the same file. */
        if (streq(line, "start") && events->len && !ended)
            lose(trace, "a traced process called exec before its trace was written");
        ended = streq(line, "end") || (ended && !streq(line, "start") && kind != EVENT_RANGE);
    }
    if (!ended)
        lose(trace, "the trace has no end: the process was killed, or left by _exit");
    g_ptr_array_sort(events, by_start);
    return events;
}

#define KEY(number) GSIZE_TO_POINTER((size_t)(number))

typedef struct {
    GHashTable *own, *failed, *known; /* sets of ids */
    GHashTable *counted;              /* from a call's id to its range */
    uint64_t first_id, last_id;       /* no call outside these began in a range */
} Calls;

static bool has_id(GHashTable *ids, const Event *event)
{
    return (event->id && g_hash_table_contains(ids, KEY(event->id))) ||
           (event->runtime_id && g_hash_table_contains(ids, KEY(event->runtime_id)));
}

static const char other_clock[] = "CUPTI's records are not on the clock that bounds the call";

/* Otherwise no call would be found in any range, and every count would be zero. */
static void check_clock(Trace *trace, const GPtrArray *events)
{
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    EACH(const Event, event, events) {
        if (event->kind == EVENT_SPAN) {
            first_ns = MIN(first_ns, event->start_ns);
            last_ns = MAX(last_ns, event->end_ns);
        }
    }
    EACH(const Event, event, events)
        if (event->kind == EVENT_CALL && last_ns && event->end_ns &&
            (event->end_ns + SECOND_NS < first_ns || event->start_ns > last_ns + SECOND_NS))
            lose(trace, other_clock);
}

/* The worker fences each of its ranges. A trace that lacks that cannot be trusted to show the rest. */
static void check_fences(Trace *trace, const GPtrArray *events, Calls *calls)
{
    static const char unseen[] =
        "the trace lacks the fences around the call: CUPTI lost records, or keeps another clock";
    const Event *fence = NULL, *range = NULL; /* the latest, if no range and no fence has followed it */
    EACH(const Event, event, events) {
        if (event->kind == EVENT_RANGE && event->id) {
            if (!fence)
                lose(trace, unseen);
            else if (!calls->first_id)
                calls->first_id = fence->id;
            fence = NULL;
            range = event;
        } else if (event->kind == EVENT_CALL && range && event->start_ns < range->end_ns) {
            if (has_id(calls->own, event))
                lose(trace, other_clock);
        } else if (event->kind == EVENT_CALL && streq(event->name, "cuCtxSynchronize")) {
            if (range)
                calls->last_id = event->id;
            fence = event;
            range = NULL;
        }
    }
    if (range)
        lose(trace, unseen);
}

static void keep(Trace *trace, const Event *event, const Calls *calls)
{
    Event *kept = g_memdup2(event, sizeof *event);
    uint64_t call = g_hash_table_contains(calls->counted, KEY(event->id)) ? event->id : event->runtime_id;
    kept->range = GPOINTER_TO_UINT(g_hash_table_lookup(calls->counted, KEY(call)));
    g_ptr_array_add(trace->events, kept);
}

static void select_calls(Trace *trace, const GPtrArray *events, bool whole, const Calls *calls)
{
    g_autoptr(GHashTable) runtime_ends = g_hash_table_new(NULL, NULL); /* by thread */
    uint64_t range_end_ns = 0;
    EACH(const Event, event, events) {
        bool inside = whole || (range_end_ns && event->start_ns <= range_end_ns);
        if (event->kind == EVENT_RANGE && !whole) {
            range_end_ns = MAX(range_end_ns, event->end_ns);
            trace->ranges++;
        }
        trace->loaded_code = trace->loaded_code || (event->kind == EVENT_LOADING && inside && !whole);
        if (event->kind != EVENT_CALL)
            continue;
        g_hash_table_add(calls->known, KEY(event->id));
        /* A flush also delivers the calls that other threads are still in. Ids rise, so they place one. */
        bool untimed = event->start_ns == 0 && event->id >= calls->first_id && event->id <= calls->last_id;
        if (untimed || (inside && event->end_ns < event->start_ns))
            lose(trace, "CUPTI did not collect the time of a call");
        if (!inside || g_hash_table_contains(calls->own, KEY(event->id)))
            continue;
        /* A driver call that the runtime makes is the same call, whether or not it has the same id. */
        bool nested = !event->is_runtime &&
                      event->end_ns <= GPOINTER_TO_SIZE(g_hash_table_lookup(runtime_ends, KEY(event->lane)));
        if (event->is_runtime)
            g_hash_table_insert(runtime_ends, KEY(event->lane), KEY(event->end_ns));
        bool is_new = g_hash_table_insert(calls->counted, KEY(event->id), KEY(trace->ranges));
        if (is_new && !nested)
            keep(trace, event, calls);
    }
}

static void select_work(Trace *trace, const GPtrArray *events, bool whole, const Calls *calls)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool after_a_range = false;
    EACH(const Event, event, events) {
        after_a_range = after_a_range || event->kind == EVENT_RANGE;
        if (event->kind < EVENT_KERNEL || event->kind > EVENT_MEMORY)
            continue;
        if (!whole && after_a_range && event->kind != EVENT_MEMORY && !has_id(calls->known, event))
            lose(trace, "some GPU work cannot be tied to the call that launched it");
        if (!whole && !has_id(calls->counted, event))
            continue;
        if (event->start_ns == 0 || event->end_ns < event->start_ns)
            lose(trace, "some GPU work had not finished when the trace ended");
        /* CUPTI has been seen to report each allocation twice. */
        if (event->kind != EVENT_MEMORY ||
            g_hash_table_add(seen, g_strdup_printf("%" G_GUINT64_FORMAT " %d %" G_GUINT64_FORMAT, event->id,
                                                   (int)event->operation, event->address)))
            keep(trace, event, calls);
    }
}

/* A graph's nodes may run on any stream, but its launch ends on the stream that it was given. So a call is in
 * order with the events if any of its work is. */
static bool uses_other_streams(const GPtrArray *events, const Calls *calls)
{
    g_autoptr(GHashTable) streams = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) in_order = g_hash_table_new(NULL, NULL);
    EACH(const Event, event, events)
        if (event->kind == EVENT_MEMSET && has_id(calls->own, event))
            g_hash_table_add(streams, KEY(event->lane));
    EACH(const Event, event, events)
        if (event_is_work(event) && g_hash_table_contains(streams, KEY(event->lane)))
            g_hash_table_add(in_order, KEY(event->id));
    EACH(const Event, event, events)
        if (event_is_work(event) && has_id(calls->counted, event) && !has_id(in_order, event))
            return true;
    return false;
}

static bool is_graph_launch(const Event *event)
{
    return event->kind == EVENT_CALL && strstr(event->name, "GraphLaunch");
}

static bool is_kernel_launch(const Event *event)
{
    return event->kind == EVENT_CALL && strstr(event->name, "Launch") && strstr(event->name, "Kernel");
}

/* CUPTI counts only some of the records that it loses. So each launch must have its kernel, and each graph
 * some work, unless a graph is being captured. */
static void check_launches(Trace *trace, const GPtrArray *events, const Calls *calls)
{
    g_autoptr(GHashTable) graphs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) graphs_with_work = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) launch_ends = g_hash_table_new(NULL, NULL); /* by thread */
    EACH(const Event, event, events) {
        if (event->kind == EVENT_CALL && strstr(event->name, "BeginCapture"))
            return;
        if (is_graph_launch(event))
            g_hash_table_add(graphs, KEY(event->id));
    }
    guint kernels = 0, kernel_launches = 0, graph_launches = 0;
    EACH(const Event, event, trace->events) {
        if (event->process != trace->processes)
            continue;
        if (event_is_work(event) && has_id(graphs, event))
            g_hash_table_add(graphs_with_work, KEY(event->id));
        else if (event->kind == EVENT_KERNEL)
            kernels++;
        if (!(is_kernel_launch(event) || is_graph_launch(event)) || has_id(calls->failed, event))
            continue;
        /* One launch function may call another. */
        if (event->start_ns < GPOINTER_TO_SIZE(g_hash_table_lookup(launch_ends, KEY(event->lane))))
            continue;
        g_hash_table_insert(launch_ends, KEY(event->lane), KEY(event->end_ns));
        if (is_kernel_launch(event))
            kernel_launches++;
        if (is_graph_launch(event))
            graph_launches++;
    }
    if (kernels < kernel_launches || g_hash_table_size(graphs_with_work) < graph_launches)
        lose(trace, "CUPTI has no record of some kernels that were launched");
}

static GHashTable *ids_of(const GPtrArray *events, EventKind kind)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    EACH(const Event, event, events)
        if (event->kind == kind)
            g_hash_table_add(ids, KEY(event->id));
    return ids;
}

void trace_add(Trace *trace, const char *text, bool whole)
{
    g_autoptr(GPtrArray) events = parse(trace, text);
    g_autoptr(GHashTable) own = ids_of(events, EVENT_OWN);
    g_autoptr(GHashTable) failed = ids_of(events, EVENT_FAILED);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    Calls calls = { .own = own, .failed = failed, .known = known, .counted = counted, .last_id = UINT64_MAX };
    if (!whole) {
        check_clock(trace, events);
        check_fences(trace, events, &calls);
    }
    select_calls(trace, events, whole, &calls);
    select_work(trace, events, whole, &calls);
    check_launches(trace, events, &calls);
    trace->other_streams = trace->other_streams || uses_other_streams(events, &calls);
    g_ptr_array_sort(trace->events, by_start);
    trace->processes++;
}
