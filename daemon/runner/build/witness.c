#include "daemon/runner/build/witness.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

enum { ALTERING = IN_MODIFY | IN_ATTRIB, REPLACING = IN_CREATE | IN_DELETE | IN_MOVE };

struct Witness {
    int events_fd, stop_fd;
    GHashTable *folders; /* their names, by watch descriptor */
    GHashTable *sightings;
    GThread *reader; /* the kernel's queue is short. All else is the thread's until it is joined. */
    GError *problem;
};

static void add_event(Witness *witness, const struct inotify_event *event)
{
    const char *folder = g_hash_table_lookup(witness->folders, GINT_TO_POINTER(event->wd));
    if (event->mask & IN_Q_OVERFLOW && !witness->problem)
        fail(&witness->problem, ERROR_FAILED, "inotify lost events");
    /* A folder's opening is told to its own watch as well as to its parent's. */
    bool is_echo = event->len && event->mask & IN_ISDIR && event->mask & IN_OPEN;
    if (!folder || is_echo || !(event->mask & (IN_OPEN | ALTERING | REPLACING)))
        return;
    g_autofree char *name = g_build_filename(folder, event->len ? event->name : NULL, NULL);
    Sighting *sighting = g_hash_table_lookup(witness->sightings, name);
    if (!sighting) {
        sighting = g_new0(Sighting, 1);
        g_hash_table_insert(witness->sightings, g_steal_pointer(&name), sighting);
    }
    sighting->openings += (event->mask & IN_OPEN) != 0;
    sighting->is_altered |= (event->mask & ALTERING) != 0;
    sighting->is_replaced |= (event->mask & REPLACING) != 0;
}

static void drain(Witness *witness)
{
    _Alignas(struct inotify_event) char buffer[1 << 16];
    for (ssize_t size; (size = read(witness->events_fd, buffer, sizeof buffer)) > 0;) {
        for (size_t at = 0; at < (size_t)size;) {
            const struct inotify_event *event = (const struct inotify_event *)(buffer + at);
            add_event(witness, event);
            at += sizeof *event + event->len;
        }
    }
}

static void *read_events(void *data)
{
    Witness *witness = data;
    struct pollfd awaited[] = { { witness->events_fd, POLLIN, 0 }, { witness->stop_fd, POLLIN, 0 } };
    while (!awaited[1].revents) {
        poll(awaited, G_N_ELEMENTS(awaited), -1);
        drain(witness);
    }
    return NULL;
}

static bool add_watches(Witness *witness, const char *entry, const Contents *contents, GError **error)
{
    /* The kernel merges equal events that follow each other. Closings keep the openings apart. */
    const uint32_t events = IN_OPEN | IN_CLOSE | ALTERING | REPLACING;
    if (witness->events_fd < 0 || witness->stop_fd < 0)
        return fail_errno(error, "start", "inotify");
    EACH(const Pair, item, contents->items) {
        if (*item->text != ITEM_FOLDER && *item->text != ITEM_REPOSITORY)
            continue;
        g_autofree char *path = g_build_filename(entry, item->name, NULL);
        int watch = inotify_add_watch(witness->events_fd, path, events | IN_DONT_FOLLOW);
        if (watch < 0 && errno == ENOSPC)
            return fail(error, ERROR_FAILED, "fs.inotify.max_user_watches is too low");
        if (watch < 0)
            return fail_errno(error, "watch", item->name);
        g_hash_table_insert(witness->folders, GINT_TO_POINTER(watch), g_strdup(item->name));
    }
    return true;
}

Witness *witness_start(const char *entry, const Contents *contents)
{
    Witness *witness = g_new(Witness, 1);
    *witness = (Witness){ .stop_fd = eventfd(0, EFD_CLOEXEC),
                          .folders = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .sightings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    witness->events_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (add_watches(witness, entry, contents, &witness->problem))
        witness->reader = g_thread_new("witness", read_events, witness);
    return witness;
}

GHashTable *witness_finish(Witness *witness, GError **error)
{
    if (witness->reader) {
        eventfd_write(witness->stop_fd, 1);
        g_thread_join(witness->reader);
    }
    if (witness->events_fd >= 0)
        close(witness->events_fd);
    if (witness->stop_fd >= 0)
        close(witness->stop_fd);
    GHashTable *sightings = witness->sightings;
    if (witness->problem) {
        g_propagate_error(error, witness->problem);
        g_clear_pointer(&sightings, g_hash_table_unref);
    }
    g_hash_table_unref(witness->folders);
    g_free(witness);
    return sightings;
}
