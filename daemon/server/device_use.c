#include "daemon/server/device_use.h"

#include "daemon/gpu/host_lock.h"

DeviceUse *device_use_take(const Queue *queue, const Card *card)
{
    DeviceUse *use = g_new(DeviceUse, 1);
    *use = (DeviceUse){ .device = card ? card->uuid : "cpu", .card = card, .holder = HOLDER_NOBODY };
    const Lease *own = queue_lease(queue, use->device);
    if (own) {
        use->holder = own->job ? HOLDER_JOB : HOLDER_HOLD;
        use->lease = g_strconcat("held by ", own->holder, NULL);
        use->mark = g_strdup(own->mark);
    } else if (card) {
        use->lease = host_lock_holder(card->uuid);
        if (use->lease)
            use->holder = HOLDER_OTHER_DAEMON;
        else
            use->mark = host_lock_read_mark(card->uuid);
    }
    return use;
}

void device_use_free(void *data)
{
    DeviceUse *use = data;
    g_free(use->lease);
    g_free(use->mark);
    g_free(use);
}
