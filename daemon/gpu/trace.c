#include "daemon/gpu/trace.h"

#include <stddef.h>

#include "schema/util/text.h"

#define AT(member) offsetof(Event, member)

static const char *const kind_names[] = { "call",  "kernel",  "copy", "memset", "memory",
                                          "range", "loading", "own",  NULL };
/* The numbers of each kind of line, ending with 0. */
static const size_t layouts[][9] = {
    [EVENT_CALL] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(is_runtime) },
    [EVENT_KERNEL] = { AT(id), AT(start_ns), AT(end_ns), AT(lane) },
    [EVENT_COPY] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(bytes), AT(direction), AT(memory),
                     AT(runtime_id) },
    [EVENT_MEMSET] = { AT(id), AT(start_ns), AT(end_ns), AT(lane), AT(bytes) },
    [EVENT_MEMORY] = { AT(id), AT(start_ns), AT(operation), AT(memory), AT(bytes), AT(address) },
    [EVENT_RANGE] = { AT(id), AT(start_ns), AT(end_ns) },
    [EVENT_LOADING] = { AT(id), AT(start_ns), AT(end_ns) },
    [EVENT_OWN] = { AT(id) },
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
    GHashTable *own, *known, *counted; /* sets of ids */
} Calls;

static void keep(Trace *trace, const Event *event)
{
    g_ptr_array_add(trace->events, g_memdup2(event, sizeof *event));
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
        if (event->start_ns == 0)
            lose(trace, "CUPTI did not collect the time of a call");
        if (!inside || g_hash_table_contains(calls->own, KEY(event->id)))
            continue;
        /* A driver call that the runtime makes is the same call, whether or not it has the same id. */
        bool nested = !event->is_runtime &&
                      event->end_ns <= GPOINTER_TO_SIZE(g_hash_table_lookup(runtime_ends, KEY(event->lane)));
        if (event->is_runtime)
            g_hash_table_insert(runtime_ends, KEY(event->lane), KEY(event->end_ns));
        if (g_hash_table_add(calls->counted, KEY(event->id)) && !nested)
            keep(trace, event);
    }
}

static bool has_id(GHashTable *ids, const Event *event)
{
    return (event->id && g_hash_table_contains(ids, KEY(event->id))) ||
           (event->runtime_id && g_hash_table_contains(ids, KEY(event->runtime_id)));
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
            keep(trace, event);
    }
}

void trace_add(Trace *trace, const char *text, bool whole)
{
    g_autoptr(GPtrArray) events = parse(trace, text);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    EACH(const Event, event, events)
        if (event->kind == EVENT_OWN)
            g_hash_table_add(own, KEY(event->id));
    const Calls calls = { own, known, counted };
    select_calls(trace, events, whole, &calls);
    select_work(trace, events, whole, &calls);
    g_ptr_array_sort(trace->events, by_start);
    trace->processes++;
}
