/* An edited file cannot have the date of the other sources: its path is the old file's, and bytecode, or what
 * a workload compiled outside its folders, is taken to be current if the date is the same. */
#include "daemon/runner/build/edited.h"

#include <fcntl.h>

#include "daemon/runner/build/checkout.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/files.h"

/* Pairs of a name and one of these. */
#define RECORD_NAME "edited"
#define EDITED "edited"
#define ALIGNED "aligned" /* only its date was changed */
#define REUSED "reused"   /* a name too, which is there once the entry has had another checkout */

static GPtrArray *load(const char *entry)
{
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    return file_read_pairs(path);
}

static bool save(const char *entry, const GPtrArray *record, GError **error)
{
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    return file_write_pairs(path, record, error);
}

bool edited_begin(const char *entry, GError **error)
{
    g_autoptr(GPtrArray) record = pairs_new();
    return save(entry, record, error);
}

bool edited_add(const char *entry, const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) earlier = load(entry);
    g_autoptr(GPtrArray) record = pairs_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    pairs_add(record, REUSED, REUSED);
    g_hash_table_add(listed, REUSED);
    EACH(char, name, names)
        if (g_hash_table_add(listed, name))
            pairs_add(record, name, EDITED);
    EACH(const Pair, item, earlier)
        if (g_hash_table_add(listed, item->name))
            pairs_add(record, item->name, item->text);
    return save(entry, record, error);
}

static GPtrArray *list_edits(const GPtrArray *record)
{
    GPtrArray *names = texts_new();
    EACH(const Pair, item, record)
        if (streq(item->text, EDITED))
            texts_add(names, strchr(item->name, '/') + 1);
    return names;
}

json_t *edited_describe(const char *entry)
{
    enum { MOST_NAMES = 20 };
    g_autoptr(GPtrArray) record = load(entry);
    g_autoptr(GPtrArray) names = list_edits(record);
    g_ptr_array_set_size(names, (int)MIN(names->len, MOST_NAMES));
    return pairs_get(record, REUSED) ? json_texts(names) : NULL;
}

void edited_report(Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(GPtrArray) record = load(placed->cache_entry);
        g_autoptr(GPtrArray) names = list_edits(record);
        const char *variant = placed->variant->name;
        if (names->len == 1)
            attempt_note(attempt,
                         "the build of %s was reused: it does not use %s, which has been edited since",
                         variant, (char *)names->pdata[0]);
        else if (names->len)
            attempt_note(attempt,
                         "the build of %s was reused: it uses none of the %u files edited since, such as %s",
                         variant, names->len, (char *)names->pdata[0]);
        else if (pairs_get(record, REUSED))
            attempt_note(attempt, "the build of %s was reused from a checkout with the same files", variant);
    }
}

/* 0 for anything but a regular file. */
static int64_t date_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fs_modified_ns(&status) : 0;
}

static bool set_date(const char *path, int64_t date_ns)
{
    const struct timespec dates[] = { { .tv_nsec = UTIME_OMIT },
                                      { date_ns / SECOND_NS, date_ns % SECOND_NS } };
    return utimensat(AT_FDCWD, path, dates, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Python compares whole seconds. */
bool edited_replace(const char *from, const char *to, GError **error)
{
    int64_t date_ns = MAX(g_get_real_time() * MICROSECOND_NS, date_of(to) + SECOND_NS);
    return (set_date(from, date_ns) && rename(from, to) == 0) || fail_errno(error, "replace", to);
}

/* `latest` has a date in nanoseconds for each name. */
static void align(const PlacedVariant *placed, GHashTable *latest)
{
    g_autoptr(GPtrArray) record = load(placed->cache_entry);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Pair, item, record)
        g_hash_table_add(listed, item->name);
    bool has_changed = false;
    GHashTableIter all;
    void *name, *date_ns;
    for (g_hash_table_iter_init(&all, latest); g_hash_table_iter_next(&all, &name, &date_ns);) {
        g_autofree char *path = g_build_filename(placed->work_dir, name, NULL);
        int64_t own_ns = date_of(path);
        bool is_listed = g_hash_table_contains(listed, name);
        bool is_source = own_ns == SOURCES_DATE * SECOND_NS || (own_ns && is_listed);
        if (!is_source || own_ns == *(int64_t *)date_ns || !set_date(path, *(int64_t *)date_ns))
            continue;
        has_changed = true;
        if (!is_listed)
            pairs_add(record, name, ALIGNED);
    }
    if (has_changed && streq(placed->work_dir, placed->cache_entry) &&
        save(placed->cache_entry, record, NULL))
        cache_entry_restamp(placed->cache_entry);
}

void edited_align_dates(const Attempt *attempt)
{
    if (variant_has_targets(attempt_variant(attempt, 0)))
        return;
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    EACH(const PlacedVariant, placed, attempt->variants) {
        g_autoptr(GPtrArray) record = load(placed->cache_entry);
        EACH(const Pair, item, record) {
            g_autofree char *path = g_build_filename(placed->work_dir, item->name, NULL);
            const int64_t date_ns = date_of(path), *known_ns = g_hash_table_lookup(latest, item->name);
            if (date_ns > (known_ns ? *known_ns : 0))
                g_hash_table_insert(latest, g_strdup(item->name), g_memdup2(&date_ns, sizeof date_ns));
        }
    }
    EACH(const PlacedVariant, placed, attempt->variants)
        if (!placed->variant->in_place)
            align(placed, latest);
}
