#include "daemon/queue/mend.h"

#include "schema/util/fs.h"

/* Time for an `rm` to end, so that the database is written once. */
enum { SETTLE_MS = 100, RETRY_MS = 2000 };

struct Mend {
    uv_fs_event_t watch;
    uv_timer_t timer;
    int open_handles;
    Store *store;
    const Config *config;
    int lock_fd;       /* of a daemon.lock that it made; or -1 */
    uint64_t retry_ms; /* after a failure, as on a full disk: when to try again */
};

static void on_timer(uv_timer_t *timer)
{
    ((Mend *)timer->data)->retry_ms = 0;
    mend_state(timer->data);
}

static void on_change(uv_fs_event_t *watch, const char *name, int events, int status)
{
    Mend *mend = watch->data;
    if ((events & UV_RENAME) && !uv_is_active((uv_handle_t *)&mend->timer))
        uv_timer_start(&mend->timer, on_timer, SETTLE_MS, 0);
}

Mend *mend_new(uv_loop_t *loop, Store *store, const Config *config)
{
    Mend *mend = g_new(Mend, 1);
    *mend = (Mend){ .open_handles = 2, .store = store, .config = config, .lock_fd = -1 };
    uv_fs_event_init(loop, &mend->watch);
    uv_timer_init(loop, &mend->timer);
    mend->watch.data = mend->timer.data = mend;
    uv_fs_event_start(&mend->watch, on_change, config->state_dir, 0);
    return mend;
}

static void on_closed(uv_handle_t *handle)
{
    Mend *mend = handle->data;
    mend->open_handles--;
    if (mend->open_handles > 0)
        return;
    if (mend->lock_fd >= 0)
        close(mend->lock_fd);
    g_free(mend);
}

void mend_free(Mend *mend)
{
    mend->retry_ms = 0;
    mend_state(mend);
    uv_close((uv_handle_t *)&mend->watch, on_closed);
    uv_close((uv_handle_t *)&mend->timer, on_closed);
}

/* Without its lock, a second daemon could open the database. */
static bool restore_lock(Mend *mend, GError **error)
{
    g_autofree char *path = g_build_filename(mend->config->state_dir, "daemon.lock", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    uv_fs_event_stop(&mend->watch);
    uv_fs_event_start(&mend->watch, on_change, mend->config->state_dir, 0);
    if (mend->lock_fd >= 0)
        close(mend->lock_fd);
    mend->lock_fd = fs_lock(path, false);
    return mend->lock_fd >= 0 || fail_errno(error, "lock", path);
}

static bool restore_database(const Mend *mend, GError **error)
{
    if (!store_is_adrift(mend->store))
        return true;
    if (!store_mend(mend->store, error)) {
        g_prefix_error(error, "%s was deleted or replaced, and will be lost if the daemon stops now: ",
                       mend->config->database);
        return false;
    }
    daemon_log("%s was deleted or replaced while in use, and has been written anew with nothing lost",
               mend->config->database);
    return true;
}

void mend_state(Mend *mend)
{
    uint64_t now = uv_now(mend->timer.loop);
    if (now < mend->retry_ms)
        return;
    g_autoptr(GError) error = NULL;
    if (restore_database(mend, &error) && fs_make_dir(mend->config->jobs_dir, &error) &&
        restore_lock(mend, &error))
        return;
    daemon_log("%s", error->message);
    mend->retry_ms = now + RETRY_MS;
    uv_timer_start(&mend->timer, on_timer, RETRY_MS, 0);
}
