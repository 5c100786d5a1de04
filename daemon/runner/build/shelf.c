#include "daemon/runner/build/shelf.h"

#include "daemon/runner/build/claims.h"
#include "daemon/runner/build/key.h"
#include "daemon/runner/build/reuse.h"
#include "daemon/runner/fence/outside.h"
#include "daemon/runner/job/cache_entry.h"

static bool is_taken(const Attempt *attempt, const char *entry)
{
    EACH(const PlacedVariant, placed, attempt->variants)
        if (streq(placed->cache_entry, entry))
            return true;
    return false;
}

/* Two variants with the same inputs still get an entry each: neither may see what the other writes. */
static char *name_entry(const Attempt *attempt, const char *key)
{
    for (guint twin = 0;; twin++) {
        g_autofree char *entry = g_strdup_printf("%s/builds/%.24s-%02u", attempt->cache_dir, key, twin);
        if (!is_taken(attempt, entry))
            return g_steal_pointer(&entry);
    }
}

/* Why a build can no longer be used; or NULL. */
static char *find_staleness(const char *entry, bool grows)
{
    g_autofree char *changed = cache_entry_find_change(entry, grows);
    if (changed)
        return g_strconcat("an earlier job changed its ", changed, NULL);
    if (!cache_entry_is_complete(entry))
        return NULL;
    g_autoptr(Outside) outside = outside_load(entry);
    return outside_find_staleness(outside);
}

static bool holds_another(const char *entry, const char *key)
{
    return cache_entry_is_complete(entry) && !cache_entry_holds(entry, key);
}

/* An entry that is stale, or that holds another key by now, may still be awaited by other jobs. So it is left
 * to the collector, and its successor is named by a digest of its name. */
static char *follow_names(const PlacedVariant *placed, const char *key, char **last_reason)
{
    g_autofree char *current = g_strdup(key);
    for (;;) {
        g_autofree char *entry = name_entry(placed->attempt, current);
        if (!holds_another(entry, key)) {
            g_autofree char *reason = find_staleness(entry, variant_has_targets(placed));
            if (!reason)
                return g_steal_pointer(&entry);
            set_text(last_reason, reason);
        }
        g_autofree char *next = g_compute_checksum_for_string(G_CHECKSUM_SHA256, current, -1);
        memcpy(next, key, KEY_FAMILY_LENGTH);
        set_text(&current, next);
    }
}

typedef struct {
    char *entry;
    int64_t wanted_ns;
} Relative;

static void relative_free(void *data)
{
    g_free(((Relative *)data)->entry);
    g_free(data);
}

static int by_recency(const void *a, const void *b)
{
    const Relative *first = *(Relative *const *)a, *second = *(Relative *const *)b;
    return (first->wanted_ns < second->wanted_ns) - (first->wanted_ns > second->wanted_ns);
}

/* The complete entries of the key's family that this job has not taken, the last wanted first. */
static GPtrArray *list_relatives(const Attempt *attempt, const char *key)
{
    GPtrArray *relatives = g_ptr_array_new_with_free_func(relative_free);
    g_autofree char *folder = g_build_filename(attempt->cache_dir, "builds", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (strncmp(name, key, KEY_FAMILY_LENGTH) != 0 || strchr(name, '.'))
            continue;
        g_autofree char *entry = g_strdup_printf("%s/builds/%s", attempt->cache_dir, name);
        g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
        struct stat status;
        if (is_taken(attempt, entry) || !cache_entry_is_complete(entry) || stat(lock_path, &status) < 0)
            continue;
        Relative *relative = g_new(Relative, 1);
        *relative = (Relative){ g_steal_pointer(&entry), fs_modified_ns(&status) };
        g_ptr_array_add(relatives, relative);
    }
    g_ptr_array_sort(relatives, by_recency);
    return relatives;
}

/* An intact entry that was built for another key, and has been given this one; or NULL. */
static char *find_holder(const PlacedVariant *placed, const char *key, char **last_reason)
{
    g_autoptr(GPtrArray) relatives = list_relatives(placed->attempt, key);
    EACH(const Relative, relative, relatives) {
        if (!cache_entry_holds(relative->entry, key))
            continue;
        g_autofree char *reason = find_staleness(relative->entry, variant_has_targets(placed));
        if (!reason)
            return g_strdup(relative->entry);
        if (!*last_reason)
            set_text(last_reason, reason);
    }
    return NULL;
}

static void say_why_not(Attempt *attempt, const PlacedVariant *placed, const char *reason)
{
    if (reason)
        attempt_progress(attempt, "the cached build of %s is not used: %s", placed->variant->name, reason);
}

/* Each lock may have been waited for, while another job changed the entry. */
int shelf_lock_entry(Attempt *attempt, const PlacedVariant *placed, const char *key, char **entry,
                     GError **error)
{
    for (;;) {
        g_autofree char *reason = NULL;
        g_autofree char *named = follow_names(placed, key, &reason);
        g_auto(Fd) lock = cache_entry_lock(named, error);
        if (lock < 0)
            return -1;
        if (holds_another(named, key))
            continue;
        g_autofree char *holder = cache_entry_is_complete(named) ? NULL : find_holder(placed, key, &reason);
        if (holder) {
            close(fd_steal(&lock));
            lock = cache_entry_lock(holder, error);
            if (lock >= 0 && !cache_entry_holds(holder, key))
                continue;
        }
        set_text(entry, holder ? holder : named);
        if (!cache_entry_is_complete(*entry))
            say_why_not(attempt, placed, reason);
        return fd_steal(&lock);
    }
}

/* Returns the entry's lock, with it unsealed; or -1, and perhaps a reason. It never waits. */
static int take(const PlacedVariant *placed, const char *entry, const Contents *wanted, char **reason)
{
    g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
    g_autofree char *use_path = g_strconcat(entry, ".use", NULL);
    g_auto(Fd) lock = fs_lock(lock_path, false);
    if (lock < 0 || !cache_entry_is_complete(entry))
        return -1;
    *reason = reuse_find_obstacle(entry, placed, wanted);
    if (*reason)
        return -1;
    g_auto(Fd) use = claim_is_held(placed->attempt, entry) ? -1 : fs_lock(use_path, false);
    if (use < 0) {
        *reason = g_strdup("another job needs it");
        return -1;
    }
    *reason = find_staleness(entry, false);
    if (*reason || !cache_entry_unseal(entry))
        return -1;
    futimens(lock, NULL);
    return fd_steal(&lock);
}

char *shelf_take_reusable(Attempt *attempt, const PlacedVariant *placed, const char *key,
                          const Contents *wanted, int *lock)
{
    enum { MOST_TRIES = 8 };
    g_autoptr(GPtrArray) relatives = list_relatives(attempt, key);
    g_autofree char *first_reason = NULL;
    for (guint i = 0; i < MIN(relatives->len, MOST_TRIES); i++) {
        const Relative *relative = relatives->pdata[i];
        if (cache_entry_holds(relative->entry, key))
            continue;
        g_autofree char *reason = NULL;
        *lock = take(placed, relative->entry, wanted, &reason);
        if (*lock >= 0)
            return g_strdup(relative->entry);
        if (!first_reason)
            first_reason = g_steal_pointer(&reason);
    }
    say_why_not(attempt, placed, first_reason);
    return NULL;
}
