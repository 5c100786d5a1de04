/* Only the loop looks at the lanes. An errand keeps its place until `done` has been called, so threads cannot
 * pile up results faster than the loop takes them. */
#include "daemon/executors/errand.h"

enum { LANE_THREADS = 4 };

typedef struct {
    GQueue waiting;
    int running;
    int64_t moved_ns; /* when one last began */
} Lane;

struct Errand {
    uv_async_t finished;
    uv_loop_t *loop;
    Lane *lane;
    Errand **slot;
    ErrandStep *run, *done;
    void *data;
    int64_t began_ns;
    _Atomic bool has_run;
};

/* Like libuv's own pool, these are the process's. */
static GThreadPool *threads;
static GHashTable *lanes;
static GList *running;

static void run_in_thread(void *data, void *unused)
{
    Errand *errand = data;
    errand->run(errand->data);
    errand->has_run = true;
    uv_async_send(&errand->finished);
}

static void on_finished(uv_async_t *finished);

static void move_lane(Lane *lane)
{
    while (lane->running < LANE_THREADS && lane->waiting.length) {
        Errand *errand = g_queue_pop_head(&lane->waiting);
        lane->running++;
        lane->moved_ns = errand->began_ns = monotonic_ns();
        running = g_list_prepend(running, errand);
        uv_async_init(errand->loop, &errand->finished, on_finished);
        g_thread_pool_push(threads, errand, NULL);
    }
}

static void on_finished(uv_async_t *finished)
{
    Errand *errand = (Errand *)finished;
    errand->lane->running--;
    running = g_list_remove(running, errand);
    uv_close((uv_handle_t *)finished, free_with_handle);
    if (errand->slot)
        *errand->slot = NULL;
    if (errand->done)
        errand->done(errand->data);
    move_lane(errand->lane);
}

void errand_start(Errand **slot, uv_loop_t *loop, const char *lane, ErrandStep *run, ErrandStep *done,
                  void *data)
{
    if (!threads) {
        threads = g_thread_pool_new(run_in_thread, NULL, -1, false, NULL);
        lanes = g_hash_table_new(NULL, NULL);
    }
    const char *key = g_intern_string(lane);
    if (!g_hash_table_contains(lanes, key))
        g_hash_table_insert(lanes, (void *)key, g_new0(Lane, 1));
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ .loop = loop,
                        .lane = g_hash_table_lookup(lanes, key),
                        .slot = slot,
                        .run = run,
                        .done = done,
                        .data = data };
    if (slot)
        *slot = errand;
    g_queue_push_tail(&errand->lane->waiting, errand);
    move_lane(errand->lane);
}

void errand_abandon(Errand *errand, ErrandStep *free_data, void *data)
{
    if (errand)
        errand->done = free_data;
    else
        free_data(data);
}

bool errand_is_stalled(const Errand *errand)
{
    if (!errand || errand->has_run)
        return false;
    return monotonic_ns() - (errand->began_ns ? errand->began_ns : errand->lane->moved_ns) >
           ERRAND_PATIENCE_NS;
}

bool errands_are_pending(void)
{
    return running != NULL;
}

bool errands_have_stalled(void)
{
    for (const GList *link = running; link; link = link->next)
        if (errand_is_stalled(link->data))
            return true;
    return false;
}
