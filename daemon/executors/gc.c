#include "daemon/executors/gc.h"

#include <malloc.h>

#include "daemon/executors/collection.h"
#include "daemon/executors/errand.h"

/* Adding up a large cache is slow, so it rests for this many times as long as it worked. That time may
 * have been a stall's, hence the upper limit. */
enum { REST_FACTOR = 50, LEAST_REST_MS = 250, MOST_REST_MS = 3600000, LOOK_AGAIN_MS = 1000 };

struct Gc {
    uv_timer_t timer;
    Errand *errand;
    const Config *config;
    void (*wake)(void *data);
    void *data;
    uint64_t started_ms, rested_ms;
    bool wanted;
    int64_t kept_bytes;
    int64_t found_bytes; /* the errand's, while there is one */
};

Gc *gc_new(uv_loop_t *loop, const Config *config, void (*wake)(void *data), void *data)
{
    Gc *gc = g_new(Gc, 1);
    *gc = (Gc){ .config = config, .wake = wake, .data = data, .kept_bytes = NO_INT };
    uv_timer_init(loop, &gc->timer);
    return gc;
}

static void close_timer(void *gc)
{
    uv_close(gc, free_with_handle);
}

void gc_close(Gc *gc)
{
    uv_timer_stop(&gc->timer);
    errand_abandon(gc->errand, close_timer, gc);
}

void gc_note_growth(Gc *gc)
{
    gc->wanted = true;
}

static void collect(void *data)
{
    Gc *gc = data;
    g_autoptr(GError) error = NULL;
    Collection collection = { .max_bytes = gc->config->max_bytes };
    gc->found_bytes = collection_run(gc->config, &collection, &error) ? collection.kept_bytes : NO_INT;
    if (error)
        daemon_log("%s", error->message);
    /* Its survey grows with the number of jobs, and this thread's heap would keep that size. */
    malloc_trim(0);
}

static void on_collected(void *data)
{
    Gc *gc = data;
    uint64_t now = uv_now(gc->timer.loop);
    gc->kept_bytes = gc->found_bytes;
    gc->rested_ms = now + CLAMP(REST_FACTOR * (now - gc->started_ms), LEAST_REST_MS, MOST_REST_MS);
    uv_timer_stop(&gc->timer);
    gc->wake(gc->data);
}

static void on_timer(uv_timer_t *timer)
{
    ((Gc *)timer)->wake(((Gc *)timer)->data);
}

void gc_take_turn(Gc *gc)
{
    uint64_t now = uv_now(gc->timer.loop);
    if (!gc->wanted || gc->errand)
        return;
    if (now < gc->rested_ms) {
        uv_timer_start(&gc->timer, on_timer, gc->rested_ms - now, 0);
        return;
    }
    gc->wanted = false;
    gc->started_ms = now;
    errand_start(&gc->errand, gc->timer.loop, LANE_GC, collect, on_collected, gc);
    uv_timer_start(&gc->timer, on_timer, LOOK_AGAIN_MS, LOOK_AGAIN_MS);
}

bool gc_is_in_the_way(const Gc *gc)
{
    return gc->errand && !errand_is_stalled(gc->errand);
}

int64_t gc_kept_bytes(const Gc *gc)
{
    return gc->kept_bytes;
}
