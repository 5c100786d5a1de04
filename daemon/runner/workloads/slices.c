#include "daemon/runner/workloads/slices.h"

#include <inttypes.h>

void slices_clear(SliceReply *reply)
{
    g_clear_pointer(&reply->slices, g_array_unref);
    g_clear_pointer(&reply->mismatch, g_free);
}

void slices_ask(Worker *worker, const SliceOrder *order)
{
    static const char *const kinds[] = {
        [SLICES_PLAIN] = "plain", [SLICES_CHECKED] = "checked", [SLICES_FRESH] = "fresh"
    };
    g_autofree char *slices = g_strdup_printf("%" PRId64, order->slices);
    g_autofree char *calls = g_strdup_printf("%" PRId64, order->calls);
    g_autofree char *limit = g_strdup_printf("%" PRId64, order->limit_ns);
    worker_send(worker, "survey", kinds[order->kind], slices, calls, limit, order->path);
}

bool slices_receive(Worker *worker, int64_t limit_ns, SliceReply *reply, GError **error)
{
    g_autoptr(Remarks) remarks = request_await_remarks(worker, limit_ns, error);
    if (!remarks)
        return false;
    reply->slices = g_array_new(false, false, sizeof(Slice));
    reply->outcomes = (int)remarks->outcomes;
    reply->mismatch = g_strdup(remarks->mismatch);
    reply->read_ns = (double)remarks->read_ns;
    for (const char *next = remarks->times ? remarks->times : "";;) {
        char *end;
        Slice slice = { .wall_ns = (double)strtoll(next, &end, 10) };
        slice.own_ns = (double)strtoll(end, &end, 10);
        slice.switched = strtol(end, &end, 10) != 0;
        if (end == next)
            return true;
        g_array_append_val(reply->slices, slice);
        next = end;
    }
}

char *slices_outcome_path(const SliceOrder *order, int index)
{
    return g_strdup_printf("%s-%d", order->path, index);
}
