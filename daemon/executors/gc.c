#include "daemon/executors/gc.h"

#include <malloc.h>

#include "daemon/executors/disk.h"

/* Adding up a large cache is slow, so it rests for this many times as long as it worked. */
enum { REST_FACTOR = 50, LEAST_REST_MS = 250 };

struct Gc {
    uv_timer_t rest;
    uv_work_t work;
    const Config *config;
    void (*wake)(void *data);
    void *data;
    uint64_t started_ms, rested_ms;
    bool wanted, working, closed;
};

Gc *gc_new(uv_loop_t *loop, const Config *config, void (*wake)(void *data), void *data)
{
    Gc *gc = g_new(Gc, 1);
    *gc = (Gc){ .config = config, .wake = wake, .data = data, .work.data = gc };
    uv_timer_init(loop, &gc->rest);
    return gc;
}

static void free_handle(uv_handle_t *handle)
{
    g_free(handle);
}

void gc_close(Gc *gc)
{
    gc->closed = true;
    if (!gc->working)
        uv_close((uv_handle_t *)&gc->rest, free_handle);
}

void gc_note_growth(Gc *gc)
{
    gc->wanted = true;
}

static void collect(uv_work_t *work)
{
    const Config *config = ((Gc *)work->data)->config;
    g_autoptr(GError) error = NULL;
    json_decref(disk_collect(config, config->max_bytes, false, &error));
    if (error)
        daemon_log("%s", error->message);
    /* Its survey grows with the number of jobs, and this thread's heap would keep that size. */
    malloc_trim(0);
}

static void collected(uv_work_t *work, int status)
{
    Gc *gc = work->data;
    uint64_t now = uv_now(gc->rest.loop);
    gc->working = false;
    gc->rested_ms = now + MAX(REST_FACTOR * (now - gc->started_ms), LEAST_REST_MS);
    if (gc->closed)
        gc_close(gc);
    else
        gc->wake(gc->data);
}

static void on_rested(uv_timer_t *timer)
{
    ((Gc *)timer)->wake(((Gc *)timer)->data);
}

bool gc_take_turn(Gc *gc)
{
    uint64_t now = uv_now(gc->rest.loop);
    if (gc->wanted && !gc->working && now < gc->rested_ms) {
        uv_timer_start(&gc->rest, on_rested, gc->rested_ms - now, 0);
    } else if (gc->wanted && !gc->working) {
        gc->wanted = false;
        gc->started_ms = now;
        gc->working = uv_queue_work(gc->rest.loop, &gc->work, collect, collected) == 0;
    }
    return gc->working;
}
