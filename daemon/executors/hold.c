#include "daemon/executors/hold.h"

struct Hold {
    GpuChoice *gpus;
    char *holder, *why;
    Lease *lease;
    HoldListener *listener; /* NULL once the client has let go */
    void *data;
};

Hold *hold_new(const GpuChoice *gpus, const char *holder, HoldListener *listener, void *data)
{
    Hold *hold = g_new(Hold, 1);
    *hold = (Hold){
        .gpus = gpu_choice_copy(gpus), .holder = g_strdup(holder), .listener = listener, .data = data
    };
    return hold;
}

void hold_free(void *data)
{
    Hold *hold = data;
    lease_release(hold->lease);
    gpu_choice_free(hold->gpus);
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
        hold->lease = leases_try(leases, hold->gpus, hold->holder, &why);
        if (hold->lease) {
            hold->listener(hold->data, hold->lease->device, hold->gpus, NULL);
        } else if (why && !streq(why, hold->why)) {
            g_free(hold->why);
            hold->why = g_steal_pointer(&why);
            hold->listener(hold->data, NULL, NULL, hold->why);
        }
    }
}
