/* The record is a file of pairs in the cache entry: a kind's letter followed by a path, and a fingerprint of
 * what was there. A build stays good for as long as the fingerprints of its inputs do. */
#include "daemon/runner/fence/outside.h"

#include <inttypes.h>

#include "daemon/runner/job/data_sets.h"
#include "daemon/runner/job/environment.h"
#include "schema/util/stamps.h"
#include "schema/util/text.h"

#define RECORD_NAME "outside"

typedef enum {
    ENTRY_CONTENT = 'c', /* it read the file */
    ENTRY_LISTING = 'l', /* or the folder */
    ENTRY_DATA = 'd',    /* or that file of a data set, whose every change must be noticed */
    ENTRY_PRESENCE = 'p',
    ENTRY_OUTPUT = 'o',
    ENTRY_SOURCE = 's', /* it read this file of its checkout; there is no fingerprint */
    ENTRY_UNSEEN = 'u', /* it ran this program, which may have read anything; nor here */
} EntryKind;

/* Compilers and SDKs are too large to read for each job. Inputs of that size are known by their age. */
enum { LARGEST_INPUT_BYTES = 256 << 10, LARGEST_OUTPUT_BYTES = 16 << 20 };

typedef struct {
    EntryKind kind;
    char *path, *fingerprint;
} Entry;

struct Outside {
    GPtrArray *entries;
    GHashTable *by_key; /* the same, by kind and path */
};

static char *listing_fingerprint(const char *path)
{
    g_autoptr(GPtrArray) names = texts_new();
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (!streq(name, "__pycache__"))
            texts_add(names, name);
    text_sort(names);
    g_autofree char *all = texts_join(names, "/");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
}

static char *fingerprint(EntryKind kind, const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return g_strdup("absent");
    if (kind == ENTRY_LISTING)
        return listing_fingerprint(path);
    if (kind == ENTRY_PRESENCE || !S_ISREG(status.st_mode))
        return g_strdup("present");
    const Stamp stamp = stamp_of(&status);
    if (kind == ENTRY_DATA)
        return stamp_text(&stamp);
    int64_t largest_bytes = kind == ENTRY_OUTPUT ? LARGEST_OUTPUT_BYTES : LARGEST_INPUT_BYTES;
    char *hash = status.st_size <= largest_bytes ? fs_hash(path, NULL) : NULL;
    if (hash)
        return hash;
    return g_strdup_printf("%" PRId64 " %" PRId64, (int64_t)status.st_size, fs_modified_ns(&status));
}

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->path);
    g_free(entry->fingerprint);
    g_free(entry);
}

static Entry *look_up(const Outside *outside, EntryKind kind, const char *path)
{
    g_autofree char *key = g_strdup_printf("%c%s", kind, path);
    return g_hash_table_lookup(outside->by_key, key);
}

/* Takes `value`. */
static void put(Outside *outside, EntryKind kind, const char *path, char *value)
{
    Entry *entry = look_up(outside, kind, path);
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){ kind, g_strdup(path), NULL };
        g_ptr_array_add(outside->entries, entry);
        g_hash_table_insert(outside->by_key, g_strdup_printf("%c%s", kind, path), entry);
    }
    g_free(entry->fingerprint);
    entry->fingerprint = value;
}

static Outside *outside_new(void)
{
    Outside *outside = g_new(Outside, 1);
    outside->entries = g_ptr_array_new_with_free_func(entry_free);
    outside->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return outside;
}

Outside *outside_load(const char *cache_entry)
{
    Outside *outside = outside_new();
    g_autofree char *path = g_build_filename(cache_entry, RECORD_NAME, NULL);
    g_autoptr(GPtrArray) pairs = file_read_pairs(path);
    EACH(const Pair, pair, pairs)
        put(outside, (EntryKind)pair->name[0], pair->name + 1, g_strdup(pair->text));
    return outside;
}

static bool save(const Outside *outside, const char *cache_entry, GError **error)
{
    g_autoptr(GPtrArray) pairs = pairs_new();
    EACH(const Entry, entry, outside->entries) {
        g_autofree char *key = g_strdup_printf("%c%s", entry->kind, entry->path);
        pairs_add(pairs, key, entry->fingerprint);
    }
    g_autofree char *path = g_build_filename(cache_entry, RECORD_NAME, NULL);
    return file_write_pairs(path, pairs, error);
}

void outside_free(Outside *outside)
{
    if (!outside)
        return;
    g_hash_table_unref(outside->by_key);
    g_ptr_array_unref(outside->entries);
    g_free(outside);
}

/* Folders whose content says nothing about a build: the kernel's, and the caches that tools check for
 * themselves. */
static GStrv incidental_folders(const PlacedVariant *placed)
{
    static const char *const variables[] = { "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "CCACHE_DIR",
                                             "SCCACHE_DIR",    "PIP_CACHE_DIR",   "UV_CACHE_DIR" };
    g_auto(GStrv) env = variant_build_environment(placed);
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    g_autofree char *cache = g_build_filename(g_get_home_dir(), ".cache", NULL);
    g_autofree char *ccache = g_build_filename(g_get_home_dir(), ".ccache", NULL);
    strv_add(folders, "/proc", "/sys", "/dev/pts", "/etc/resolv.conf", "/etc/hosts", cache, ccache);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *folder = g_environ_getenv(env, variables[i]);
        if (folder && *folder == '/')
            g_strv_builder_add(folders, folder);
    }
    return g_strv_builder_end(folders);
}

static bool is_incidental(const Use *use, char **folders)
{
    /* These name something else in each process. */
    if (g_str_has_prefix(use->spelled, "/dev/") && !g_str_has_prefix(use->spelled, "/dev/shm/"))
        return true;
    for (; *folders; folders++)
        if (path_within(use->path, *folders) || path_within(use->spelled, *folders))
            return true;
    return false;
}

static bool was_edited_since(const char *path, int64_t started_ns)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && fs_modified_ns(&status) > started_ns &&
           fs_modified_ns(&status) <= g_get_real_time() * MICROSECOND_NS;
}

/* An input goes by the path that was asked for, since a link on the way to it may be what changes. */
static void add_input(Outside *outside, const PlacedVariant *placed, const Use *use, int64_t started_ns)
{
    /* Folders above the cache entry are listed only on the way to it. */
    bool is_busy = path_within(placed->cache_entry, use->path) || streq(use->path, g_get_tmp_dir());
    EntryKind kind = use_takes_content(use) ? ENTRY_CONTENT : ENTRY_PRESENCE;
    if (kind == ENTRY_CONTENT &&
        (data_sets_hold(placed->attempt, use->spelled) || data_sets_hold(placed->attempt, use->path)))
        kind = ENTRY_DATA;
    if (use->listed && !is_busy)
        kind = ENTRY_LISTING;
    if (outside_has_output(outside, use->path) || look_up(outside, kind, use->spelled))
        return;
    bool is_unknown = kind == ENTRY_CONTENT && was_edited_since(use->path, started_ns);
    put(outside, kind, use->spelled, is_unknown ? g_strdup("unknown") : fingerprint(kind, use->spelled));
}

static bool is_input(const Entry *entry)
{
    return entry->kind == ENTRY_CONTENT || entry->kind == ENTRY_DATA || entry->kind == ENTRY_LISTING ||
           entry->kind == ENTRY_PRESENCE;
}

/* A harness's targets are built one after another, perhaps in a folder outside. What one changes there does
 * not make the earlier ones stale. */
static void carry_over(Outside *outside, const Entry *earlier, const Footprint *footprint)
{
    g_autofree char *real = is_input(earlier) ? realpath(earlier->path, NULL) : NULL;
    const Use *use = real ? g_hash_table_lookup(footprint->by_path, real) : NULL;
    if (use && (use->written || use->appended))
        return;
    bool is_renewed = earlier->kind == ENTRY_LISTING || earlier->kind == ENTRY_PRESENCE;
    put(outside, earlier->kind, earlier->path,
        is_renewed ? fingerprint(earlier->kind, earlier->path) : g_strdup(earlier->fingerprint));
}

/* Some programs have their work done by a server or a container. ldconfig is static, but reads no sources. */
static bool hides_inputs(const Use *use)
{
    static const char *const delegating[] = { "sccache",     "docker", "podman",   "nerdctl", "apptainer",
                                              "singularity", "bazel",  "bazelisk", "buck2",   "gradle",
                                              "gradlew",     "nix",    NULL };
    const char *name = strrchr(use->path, '/') + 1;
    if (use->started && g_strv_contains(delegating, name))
        return true;
    return use->unseen && !g_str_has_prefix(name, "ldconfig");
}

bool outside_record(const PlacedVariant *placed, const Footprint *footprint, const Territory *territory,
                    int64_t started_ns, GError **error)
{
    g_autoptr(Outside) earlier = outside_load(placed->cache_entry);
    g_autoptr(Outside) outside = outside_new();
    g_auto(GStrv) incidental = incidental_folders(placed);
    EACH(const Entry, entry, earlier->entries)
        carry_over(outside, entry, footprint);
    EACH(const Use, use, footprint->uses) {
        Land land = territory_find(territory, use->path);
        if (land.kind == LAND_CHECKOUT && use_takes_content(use))
            put(outside, ENTRY_SOURCE, land.name, g_strdup(""));
        if (hides_inputs(use))
            put(outside, ENTRY_UNSEEN, use->path, g_strdup(""));
        /* An image's digest is in the build's key. */
        if ((land.kind != LAND_OUTSIDE && land.kind != LAND_USER) || use->is_private ||
            is_incidental(use, incidental))
            continue;
        if (use->written && g_file_test(use->path, G_FILE_TEST_IS_REGULAR))
            put(outside, ENTRY_OUTPUT, use->path, fingerprint(ENTRY_OUTPUT, use->path));
        if (!use->written && !use->appended)
            add_input(outside, placed, use, started_ns);
    }
    return save(outside, placed->cache_entry, error);
}

static bool is_intact(const Entry *entry)
{
    g_autofree char *found = fingerprint(entry->kind, entry->path);
    return streq(found, entry->fingerprint);
}

/* A log that the build wrote may go, or be written over. */
static bool is_installed_code(const Entry *entry)
{
    const Use use = { .path = entry->path, .read = true, .started = true };
    return entry->kind == ENTRY_OUTPUT && (use_is_code(&use) || g_str_has_suffix(entry->path, ".py"));
}

char *outside_find_staleness(const Outside *outside)
{
    EACH(const Entry, entry, outside->entries)
        if ((is_input(entry) || is_installed_code(entry)) && !is_intact(entry))
            return g_strconcat(entry->path, " has changed", NULL);
    EACH(const Entry, entry, outside->entries)
        if (entry->kind == ENTRY_UNSEEN)
            return g_strconcat("what ", entry->path, " read could not be seen", NULL);
    return NULL;
}

const char *outside_find_conflict(const Outside *first, const Outside *second)
{
    EACH(const Entry, entry, first->entries) {
        const Entry *other = look_up(second, entry->kind, entry->path);
        if (entry->kind == ENTRY_CONTENT && other && !streq(other->fingerprint, entry->fingerprint))
            return entry->path;
    }
    return NULL;
}

bool outside_has_output(const Outside *outside, const char *path)
{
    return look_up(outside, ENTRY_OUTPUT, path) != NULL;
}

bool outside_output_has_changed(const Outside *outside, const char *path)
{
    const Entry *entry = look_up(outside, ENTRY_OUTPUT, path);
    return entry && !is_intact(entry);
}

bool outside_has_source(const Outside *outside, const char *name)
{
    return look_up(outside, ENTRY_SOURCE, name) != NULL;
}
