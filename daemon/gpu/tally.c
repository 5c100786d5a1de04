#include "daemon/gpu/tally.h"

#include "schema/util/demangle.h"

#include "daemon/gpu/nvidia/cupti_abi.h"
#include "schema/util/text.h"

enum { MAX_TIMELINE_EVENTS = 20000 };

/* Calls are classified by name. CUPTI's own synchronization records include queries and stream-to-stream
 * waits, which block no one. */
bool tally_is_sync(const char *call)
{
    return g_str_has_suffix(call, "Synchronize");
}

static bool is_copy(const char *call)
{
    return g_str_has_prefix(call, "cuMemcpy") || g_str_has_prefix(call, "cudaMemcpy");
}

/* N_METRICS for a copy that the GPU has no part in. */
static MetricId transfer_metric(uint64_t direction)
{
    if (direction == COPY_H2D || direction == COPY_H2A)
        return METRIC_H2D_BYTES;
    if (direction == COPY_D2H || direction == COPY_A2H)
        return METRIC_D2H_BYTES;
    return direction == COPY_H2H || direction == 0 ? N_METRICS : METRIC_D2D_BYTES;
}

static bool is_transfer(const Event *event)
{
    return event->kind == EVENT_COPY && transfer_metric(event->direction) != N_METRICS;
}

static int64_t duration_ns(const Event *event)
{
    return (int64_t)(event->end_ns - event->start_ns);
}

static char *call_key(const Event *event, uint64_t id)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT, event->process, id);
}

/* From "API synchronization behavior" in the CUDA manuals. */
static bool copy_may_block(const Event *copy, bool is_async)
{
    if (copy->direction == COPY_H2H || copy->memory == MEMORY_PAGEABLE || copy->source == MEMORY_PAGEABLE)
        return true;
    return !is_async && transfer_metric(copy->direction) != METRIC_D2D_BYTES;
}

static bool is_blocking_free(const char *call)
{
    return (g_str_has_prefix(call, "cuMemFree") || g_str_has_prefix(call, "cudaFree")) &&
           !strstr(call, "Async");
}

/* Whether such a call blocks depends on the records that it caused. It counts once, however many they are. */
static void count_blocking_calls(const Trace *trace, Tally *tally)
{
    g_autoptr(GHashTable) calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const Event, event, trace->events)
        if (event->kind == EVENT_CALL && (is_copy(event->name) || is_blocking_free(event->name)))
            g_hash_table_insert(calls, call_key(event, event->id), (void *)event->name);
    EACH(const Event, event, trace->events) {
        if (event->kind != EVENT_COPY && event->kind != EVENT_MEMORY)
            continue;
        g_autofree char *key = call_key(event, event->runtime_id ? event->runtime_id : event->id);
        const char *call = g_hash_table_lookup(calls, key);
        if (!call)
            continue;
        bool copies = event->kind == EVENT_COPY && copy_may_block(event, strstr(call, "Async"));
        bool frees = event->operation == MEMORY_RELEASE && is_blocking_free(call);
        if (copies || frees) {
            tally->values[copies ? METRIC_BLOCKING_COPIES : METRIC_BLOCKING_FREES]++;
            g_hash_table_remove(calls, key);
        }
    }
}

/* Only blocks allocated within the trace count, so freeing an older one does not hide a new one. */
static void count_memory(const Trace *trace, Tally *tally)
{
    g_autoptr(GHashTable) sizes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL); /* by address */
    g_autoptr(GHashTable) recorded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t live = 0, peak = 0;
    EACH(const Event, event, trace->events) {
        if (event->kind != EVENT_MEMORY)
            continue;
        g_hash_table_add(recorded, call_key(event, event->id));
        g_autofree char *key = call_key(event, event->address);
        size_t known_bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, key));
        if (event->operation == MEMORY_RELEASE) {
            live -= (int64_t)known_bytes;
            g_hash_table_remove(sizes, key);
        } else if (event->memory >= MEMORY_DEVICE && event->memory <= MEMORY_MANAGED) {
            g_hash_table_insert(sizes, g_strdup(key), GSIZE_TO_POINTER(known_bytes + event->bytes));
            tally->values[METRIC_DEVICE_ALLOCS]++;
            tally->values[METRIC_DEVICE_ALLOC_BYTES] += (int64_t)event->bytes;
            live += (int64_t)event->bytes;
            peak = MAX(peak, live);
        }
    }
    tally->values[METRIC_DEVICE_PEAK_BYTES] = peak;
    tally->values[METRIC_DEVICE_RETAINED_BYTES] = live;
    EACH(const Event, event, trace->events) {
        g_autofree char *key = streq(event->name, "cuMemCreate") ? call_key(event, event->id) : NULL;
        if (!key || g_hash_table_contains(recorded, key))
            continue;
        for (int metric = METRIC_DEVICE_ALLOCS; metric <= METRIC_DEVICE_RETAINED_BYTES; metric++)
            tally->why[metric] = "CUPTI does not account for memory from cuMemCreate";
    }
}

Tally tally_metrics(const Trace *trace)
{
    Tally tally = { 0 };
    if (trace->lost) {
        for (int metric = TRACE_METRICS.first; metric < TRACE_METRICS.end; metric++)
            tally.why[metric] = trace->lost;
        return tally;
    }
    EACH(const Event, event, trace->events) {
        if (event->kind == EVENT_KERNEL) {
            tally.values[METRIC_KERNEL_LAUNCHES]++;
            tally.values[METRIC_KERNEL_NS] += duration_ns(event);
        } else if (is_transfer(event)) {
            tally.values[transfer_metric(event->direction)] += (int64_t)event->bytes;
        } else if (event->kind == EVENT_CALL && tally_is_sync(event->name)) {
            tally.values[METRIC_SYNC_CALLS]++;
            tally.values[METRIC_SYNC_NS] += duration_ns(event);
        } else if (event->kind == EVENT_CALL && g_str_has_suffix(event->name, "Query")) {
            tally.values[METRIC_QUERY_CALLS]++;
        }
    }
    count_blocking_calls(trace, &tally);
    count_memory(trace, &tally);
    return tally;
}

uint64_t tally_busy_ns(const Trace *trace)
{
    uint64_t busy_ns = 0, until_ns = 0;
    EACH(const Event, event, trace->events) {
        if (!event_is_work(event) || event->end_ns <= until_ns)
            continue;
        busy_ns += event->end_ns - MAX(event->start_ns, until_ns);
        until_ns = event->end_ns;
    }
    return busy_ns;
}

uint64_t tally_idle_ns(const Trace *trace)
{
    uint64_t idle_ns = 0;
    const Event *latest = NULL; /* to end */
    EACH(const Event, event, trace->events) {
        if (!event_is_work(event))
            continue;
        if (latest && latest->range == event->range && event->start_ns > latest->end_ns)
            idle_ns += event->start_ns - latest->end_ns;
        if (!latest || event->end_ns > latest->end_ns)
            latest = event;
    }
    return idle_ns;
}

static void count_names(const Trace *trace, EventKind kind, GPtrArray *names)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Event, event, trace->events) {
        if (event->kind != kind)
            continue;
        g_autofree char *name = demangle(event->name);
        TracedName *entry = g_hash_table_lookup(by_name, name);
        if (!entry) {
            entry = traced_name_new();
            entry->name = g_steal_pointer(&name);
            g_ptr_array_add(names, entry);
            g_hash_table_insert(by_name, entry->name, entry);
        }
        entry->count++;
        entry->total_ns += duration_ns(event);
    }
}

TracedNames *tally_names(const Trace *trace)
{
    TracedNames *names = traced_names_new();
    count_names(trace, EVENT_KERNEL, names->kernels);
    count_names(trace, EVENT_CALL, names->calls);
    return names;
}

static const char *const categories[] = { "call", "kernel", "copy", "memset", "memory" };

static char *title_of(const Event *event)
{
    if (*event->name)
        return demangle(event->name);
    if (is_transfer(event))
        return g_strdup_printf("copy %.3s", metric_table[transfer_metric(event->direction)].name);
    if (event->kind == EVENT_MEMORY)
        return g_strdup(event->operation == MEMORY_RELEASE ? "release" : "allocate");
    return g_strdup(categories[event->kind]);
}

static char *lane_of(const Event *event)
{
    if (event->kind == EVENT_MEMORY)
        return g_strdup("memory");
    return g_strdup_printf("%s %" G_GUINT64_FORMAT, event->kind == EVENT_CALL ? "thread" : "stream",
                           event->lane);
}

static json_t *describe_shape(const uint64_t shape[3])
{
    return json_pack("[III]", (json_int_t)shape[0], (json_int_t)shape[1], (json_int_t)shape[2]);
}

json_t *tally_timeline(const Trace *trace)
{
    json_t *timeline = json_array();
    EACH(const Event, event, trace->events) {
        if (event_index == MAX_TIMELINE_EVENTS)
            break;
        g_autofree char *name = title_of(event);
        g_autofree char *lane = lane_of(event);
        uint64_t origin_ns = ((const Event *)trace->events->pdata[0])->start_ns;
        json_t *details = json_pack("{sI}", "correlation", (json_int_t)event->id);
        if (event->bytes)
            json_set_int(details, "bytes", (int64_t)event->bytes);
        if (event->kind == EVENT_KERNEL) {
            json_object_set_new(details, "grid", describe_shape(event->grid));
            json_object_set_new(details, "block", describe_shape(event->block));
        }
        json_array_append_new(timeline, json_pack("{ss ss so ss sf sf so}", "ph", "X", "cat",
                                                  categories[event->kind], "name", json_text(name), "lane",
                                                  lane, "ts", (double)(event->start_ns - origin_ns) / 1e3,
                                                  "dur", (double)duration_ns(event) / 1e3, "args", details));
    }
    return timeline;
}
