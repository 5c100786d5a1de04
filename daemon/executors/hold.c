#include "daemon/executors/hold.h"

typedef enum { PHASE_WAITING, PHASE_PREPARING, PHASE_HELD, PHASE_ENDING, PHASE_OVER } Phase;

struct Hold {
    GpuChoice *gpus;
    char *holder, *why;
    Phase phase;
    bool was_granted;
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

void hold_end(Hold *hold)
{
    hold->phase = hold->lease ? PHASE_ENDING : PHASE_OVER;
}

void hold_let_go(Hold *hold)
{
    hold->listener = NULL;
    hold_end(hold);
}

static void tell(const Hold *hold, HoldNews news)
{
    if (hold->listener)
        hold->listener(hold->data, &news);
}

static void prepare(Hold *hold)
{
    Readiness readiness = lease_prepare(hold->lease, 0);
    if (readiness == LEASE_PREPARING)
        return;
    hold->was_granted = readiness == LEASE_READY;
    hold->phase = hold->was_granted ? PHASE_HELD : PHASE_ENDING;
    if (hold->was_granted)
        tell(hold, (HoldNews){ .kind = HOLD_GRANTED, .device = hold->lease->device, .gpus = hold->gpus });
}

static void finish(Hold *hold)
{
    if (!lease_finish(hold->lease))
        return;
    g_autofree char *trouble = g_strdup(lease_trouble(hold->lease));
    g_clear_pointer(&hold->lease, lease_release);
    hold->phase = PHASE_OVER;
    tell(hold, (HoldNews){ .kind = hold->was_granted ? HOLD_ENDED : HOLD_REFUSED, .text = trouble });
}

static void tend(Hold *hold)
{
    if (hold->phase == PHASE_PREPARING)
        prepare(hold);
    if (hold->phase == PHASE_ENDING)
        finish(hold);
}

void holds_tend(GPtrArray *holds)
{
    for (guint i = holds->len; i-- > 0;) {
        Hold *hold = holds->pdata[i];
        tend(hold);
        if (hold->phase == PHASE_OVER && !hold->listener)
            g_ptr_array_remove_index(holds, i);
    }
}

void holds_serve(GPtrArray *holds, Leases *leases)
{
    EACH(Hold, hold, holds) {
        g_autofree char *why = NULL;
        if (hold->phase != PHASE_WAITING)
            continue;
        hold->lease = leases_try(leases, hold->gpus, hold->holder, 0, &why);
        if (hold->lease) {
            hold->phase = PHASE_PREPARING;
            tend(hold);
        } else if (why && !streq(why, hold->why)) {
            set_text(&hold->why, why);
            tell(hold, (HoldNews){ .kind = HOLD_WAITS, .text = why });
        }
    }
}

int64_t holds_count_waiting(const GPtrArray *holds)
{
    int64_t count = 0;
    EACH(const Hold, hold, holds)
        count += hold->phase == PHASE_WAITING;
    return count;
}
