#include "daemon/executors/hold.h"

struct Hold {
    json_t *gpus;
    char *holder, *why;
    Lease *lease;
    HoldListener *listener; /* NULL once the client has let go */
    void *data;
};

Hold *hold_new(json_t *gpus, const char *holder, HoldListener *listener, void *data)
{
    Hold *hold = g_new(Hold, 1);
    *hold =
        (Hold){ .gpus = json_incref(gpus), .holder = g_strdup(holder), .listener = listener, .data = data };
    return hold;
}

void hold_free(void *data)
{
    Hold *hold = data;
    lease_release(hold->lease);
    json_decref(hold->gpus);
    g_free(hold->holder);
    g_free(hold->why);
    g_free(hold);
}

void hold_let_go(Hold *hold)
{
    hold->listener = NULL;
}

void holds_serve(GPtrArray *holds, Leases *leases)
{
    for (guint i = holds->len; i-- > 0;)
        if (!((Hold *)holds->pdata[i])->listener)
            g_ptr_array_remove_index(holds, i);
    EACH(Hold, hold, holds) {
        g_autofree char *why = NULL;
        if (hold->lease || !hold->listener)
            continue;
        if ((hold->lease = leases_try(leases, hold->gpus, hold->holder, &why))) {
            const char *device = hold->lease->device;
            hold->listener(hold->data, device,
                           hold->gpus ? json_get_text_or(hold->gpus, "instance", device) : NULL, NULL);
        } else if (why && !streq(why, hold->why)) {
            g_free(hold->why);
            hold->why = g_steal_pointer(&why);
            hold->listener(hold->data, NULL, NULL, hold->why);
        }
    }
}
