/* Only the loop looks at the lanes. An errand keeps its place until `done` has been called, so threads cannot
 * pile up results faster than the loop takes them. */
#include "daemon/executors/errand.h"

enum { LANE_THREADS = 4 };
/* What takes longer than this on a shared file system is taken to have stalled. */
static const int64_t patience_ns = 3 * SECOND_NS;

typedef struct {
    GQueue waiting;
    int running;
    bool is_shared; /* it is an executor's */
} Lane;

struct Errand {
    uv_async_t finished;
    uv_loop_t *loop;
    Lane *lane;
    Errand **slot;
    ErrandStep *run, *done;
    void *data;
    bool has_begun;
    _Atomic int64_t away_ns; /* since when it has been at a shared file system; or 0 */
};

/* Like libuv's own pool, these are the process's. */
static GThreadPool *threads;
static GHashTable *lanes;
static GList *running;
static _Thread_local Errand *current;

void errand_note_step(bool is_shared)
{
    current->away_ns = is_shared ? monotonic_ns() : 0;
}

static void run_in_thread(void *data, void *unused)
{
    current = data;
    errand_note_step(current->lane->is_shared);
    current->run(current->data);
    errand_note_step(false);
    uv_async_send(&current->finished);
}

static void on_finished(uv_async_t *finished);

static void move_lane(Lane *lane)
{
    while (lane->running < LANE_THREADS && lane->waiting.length) {
        Errand *errand = g_queue_pop_head(&lane->waiting);
        lane->running++;
        errand->has_begun = true;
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
    if (!g_hash_table_contains(lanes, key)) {
        Lane *added = g_new0(Lane, 1);
        added->is_shared = lane && !streq(lane, LANE_REQUESTS) && !streq(lane, LANE_GC);
        g_hash_table_insert(lanes, (void *)key, added);
    }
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

static bool has_been_away_long(const Errand *errand)
{
    int64_t away_ns = errand->away_ns;
    return away_ns && monotonic_ns() - away_ns > patience_ns;
}

bool errand_is_stalled(const Errand *errand)
{
    if (!errand || errand->has_begun)
        return errand && has_been_away_long(errand);
    for (const GList *link = running; link; link = link->next)
        if (((const Errand *)link->data)->lane == errand->lane && !has_been_away_long(link->data))
            return false;
    return true;
}

bool errands_are_pending(void)
{
    return running != NULL;
}

bool errands_have_stalled(void)
{
    for (const GList *link = running; link; link = link->next)
        if (has_been_away_long(link->data))
            return true;
    return false;
}
