#include "daemon/gpu/tally.h"

#include <dlfcn.h>

#include "daemon/gpu/nvidia/cupti_abi.h"
#include "schema/util/text.h"
#include "schema/words.h"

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

static void add(json_t *object, const char *key, uint64_t amount)
{
    json_set_int(object, key, json_get_int(object, key) + (int64_t)amount);
}

static const char *transfer_metric(uint64_t direction)
{
    if (direction == COPY_H2D || direction == COPY_H2A)
        return "h2d_bytes";
    if (direction == COPY_D2H || direction == COPY_A2H)
        return "d2h_bytes";
    return direction == COPY_H2H || direction == 0 ? NULL : "d2d_bytes";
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
    return !is_async && !streq(transfer_metric(copy->direction), "d2d_bytes");
}

static bool is_blocking_free(const char *call)
{
    return (g_str_has_prefix(call, "cuMemFree") || g_str_has_prefix(call, "cudaFree")) &&
           !strstr(call, "Async");
}

/* Whether such a call blocks depends on the records that it caused. It counts once, however many they are. */
static void count_blocking_calls(const Trace *trace, json_t *metrics)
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
            add(metrics, copies ? "blocking_copies" : "blocking_frees", 1);
            g_hash_table_remove(calls, key);
        }
    }
}

/* Only blocks allocated within the trace count, so freeing an older one does not hide a new one. */
static void count_memory(const Trace *trace, json_t *metrics)
{
    g_autoptr(json_t) blocks = json_object();
    g_autoptr(GHashTable) recorded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t live = 0, peak = 0;
    EACH(const Event, event, trace->events) {
        if (event->kind != EVENT_MEMORY)
            continue;
        g_hash_table_add(recorded, call_key(event, event->id));
        g_autofree char *key = call_key(event, event->address);
        if (event->operation == MEMORY_RELEASE) {
            live -= json_get_int(blocks, key);
            json_object_del(blocks, key);
        } else if (event->memory >= MEMORY_DEVICE && event->memory <= MEMORY_MANAGED) {
            add(blocks, key, event->bytes);
            add(metrics, "device_allocs", 1);
            add(metrics, "device_alloc_bytes", event->bytes);
            live += (int64_t)event->bytes;
            peak = MAX(peak, live);
        }
    }
    json_set_int(metrics, "device_peak_bytes", peak);
    json_set_int(metrics, "device_retained_bytes", live);
    EACH(const Event, event, trace->events) {
        g_autofree char *key = streq(event->name, "cuMemCreate") ? call_key(event, event->id) : NULL;
        for (const char *const *name = trace_metric_names;
             key && !g_hash_table_contains(recorded, key) && *name; name++)
            if (g_str_has_prefix(*name, "device_"))
                json_set_text(metrics, *name, "CUPTI does not account for memory from cuMemCreate");
    }
}

json_t *tally_metrics(const Trace *trace)
{
    json_t *metrics = json_object();
    for (const char *const *name = trace_metric_names; *name; name++)
        json_object_set_new(metrics, *name, trace->lost ? json_text(trace->lost) : json_integer(0));
    if (trace->lost)
        return metrics;
    EACH(const Event, event, trace->events) {
        if (event->kind == EVENT_KERNEL) {
            add(metrics, "kernel_launches", 1);
            add(metrics, "kernel_ns", event->end_ns - event->start_ns);
        } else if (event->kind == EVENT_COPY && transfer_metric(event->direction)) {
            add(metrics, transfer_metric(event->direction), event->bytes);
        } else if (event->kind == EVENT_CALL && tally_is_sync(event->name)) {
            add(metrics, "sync_calls", 1);
            add(metrics, "sync_ns", event->end_ns - event->start_ns);
        } else if (event->kind == EVENT_CALL && g_str_has_suffix(event->name, "Query")) {
            add(metrics, "query_calls", 1);
        }
    }
    count_blocking_calls(trace, metrics);
    count_memory(trace, metrics);
    return metrics;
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

/* CUPTI gives C++ kernels their mangled names. The demangler is borrowed if the host has one. */
static char *readable_name(const Event *event)
{
    static char *(*demangle)(const char *, char *, size_t *, int *);
    static void *library;
    if (!g_str_has_prefix(event->name, "_Z"))
        return g_strdup(event->name);
    if (!library && (library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL)))
        demangle = dlsym(library, "__cxa_demangle");
    char *name = demangle ? demangle(event->name, NULL, NULL, NULL) : NULL;
    return name ? name : g_strdup(event->name);
}

json_t *tally_names(const Trace *trace)
{
    json_t *names = json_pack("{s{} s{}}", "kernels", "calls");
    EACH(const Event, event, trace->events) {
        if (event->kind != EVENT_KERNEL && event->kind != EVENT_CALL)
            continue;
        g_autofree char *name = readable_name(event);
        json_t *entry =
            json_ensure_object(json_object_get(names, event->kind == EVENT_CALL ? "calls" : "kernels"), name);
        add(entry, "count", 1);
        add(entry, "total_ns", event->end_ns - event->start_ns);
    }
    return names;
}

json_t *tally_timeline(const Trace *trace)
{
    static const char *const categories[] = { "call", "kernel", "copy", "memset", "memory" };
    json_t *timeline = json_array();
    EACH(const Event, event, trace->events) {
        if (event_index == MAX_TIMELINE_EVENTS)
            break;
        bool on_host = event->kind == EVENT_CALL || event->kind == EVENT_MEMORY;
        const char *plain = event->kind == EVENT_MEMORY
                                ? (event->operation == MEMORY_RELEASE ? "release" : "allocate")
                                : categories[event->kind];
        const char *transfer = event->kind == EVENT_COPY ? transfer_metric(event->direction) : NULL;
        g_autofree char *name = *event->name ? readable_name(event)
                                : transfer   ? g_strdup_printf("copy %.3s", transfer)
                                             : g_strdup(plain);
        g_autofree char *lane =
            event->kind == EVENT_MEMORY
                ? g_strdup("memory")
                : g_strdup_printf("%s %" G_GUINT64_FORMAT, on_host ? "thread" : "stream", event->lane);
        uint64_t origin_ns = ((const Event *)trace->events->pdata[0])->start_ns;
        json_t *details = json_pack("{sI}", "correlation", (json_int_t)event->id);
        if (event->bytes)
            json_set_int(details, "bytes", (int64_t)event->bytes);
        json_array_append_new(timeline,
                              json_pack("{ss ss so ss sf sf so}", "ph", "X", "cat", categories[event->kind],
                                        "name", json_text(name), "lane", lane, "ts",
                                        (double)(event->start_ns - origin_ns) / 1e3, "dur",
                                        (double)(event->end_ns - event->start_ns) / 1e3, "args", details));
    }
    return timeline;
}
