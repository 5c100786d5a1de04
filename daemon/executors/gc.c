#include "daemon/executors/gc.h"

#include <malloc.h>

#include "daemon/executors/disk.h"

/* Adding up a large cache is slow, so it rests for this many times as long as it worked. */
enum { REST_FACTOR = 50, LEAST_REST_MS = 250 };

struct Janitor {
    uv_timer_t rest;
    uv_work_t work;
    const Config *config;
    void (*wake)(void *data);
    void *data;
    uint64_t started_ms, rested_ms;
    bool wanted, working, closed;
};

Janitor *janitor_new(uv_loop_t *loop, const Config *config, void (*wake)(void *data), void *data)
{
    Janitor *janitor = g_new(Janitor, 1);
    *janitor = (Janitor){ .config = config, .wake = wake, .data = data, .work.data = janitor };
    uv_timer_init(loop, &janitor->rest);
    return janitor;
}

static void free_handle(uv_handle_t *handle)
{
    g_free(handle);
}

void janitor_close(Janitor *janitor)
{
    janitor->closed = true;
    if (!janitor->working)
        uv_close((uv_handle_t *)&janitor->rest, free_handle);
}

void janitor_note_growth(Janitor *janitor)
{
    janitor->wanted = true;
}

static void collect(uv_work_t *work)
{
    const Config *config = ((Janitor *)work->data)->config;
    g_autoptr(GError) error = NULL;
    json_decref(disk_collect(config, config->max_bytes, false, &error));
    if (error)
        daemon_log("%s", error->message);
    /* Its survey grows with the number of jobs, and this thread's heap would keep that size. */
    malloc_trim(0);
}

static void collected(uv_work_t *work, int status)
{
    Janitor *janitor = work->data;
    uint64_t now = uv_now(janitor->rest.loop);
    janitor->working = false;
    janitor->rested_ms = now + MAX(REST_FACTOR * (now - janitor->started_ms), LEAST_REST_MS);
    if (janitor->closed)
        janitor_close(janitor);
    else
        janitor->wake(janitor->data);
}

static void on_rested(uv_timer_t *timer)
{
    ((Janitor *)timer)->wake(((Janitor *)timer)->data);
}

bool janitor_take_turn(Janitor *janitor)
{
    uint64_t now = uv_now(janitor->rest.loop);
    if (janitor->wanted && !janitor->working && now < janitor->rested_ms) {
        uv_timer_start(&janitor->rest, on_rested, janitor->rested_ms - now, 0);
    } else if (janitor->wanted && !janitor->working) {
        janitor->wanted = false;
        janitor->started_ms = now;
        janitor->working = uv_queue_work(janitor->rest.loop, &janitor->work, collect, collected) == 0;
    }
    return janitor->working;
}
