/* The record is a file in the cache entry. An entry is a kind and a path, then a fingerprint, each ended by
 * NUL. */
#include "daemon/runner/build/outside.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "daemon/runner/fence/territory.h"
#include "daemon/runner/job/environment.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

typedef enum {
    ENTRY_CONTENT = 'c', /* it read the file */
    ENTRY_LISTING = 'l', /* or the folder */
    ENTRY_PRESENCE = 'p',
    ENTRY_OUTPUT = 'o',
    ENTRY_SOURCE = 's', /* it read this file of its checkout; there is no fingerprint */
    ENTRY_UNSEEN = 'u', /* it ran this program, which may have read anything; nor here */
} EntryKind;

/* Compilers and SDKs are too large to read for each job. Inputs of that size are known by their age. */
enum { LARGEST_INPUT_BYTES = 256 << 10, LARGEST_OUTPUT_BYTES = 16 << 20 };

struct Outside {
    GHashTable *entries; /* fingerprints, by kind and path */
};

static EntryKind kind_of(const char *key)
{
    return (EntryKind)key[0];
}

static char *listing_fingerprint(const char *path)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (!streq(name, "__pycache__"))
            g_ptr_array_add(names, g_strdup(name));
    text_sort(names);
    g_ptr_array_add(names, NULL);
    g_autofree char *all = g_strjoinv("/", (char **)names->pdata);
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
    char *hash = status.st_size <= (kind == ENTRY_OUTPUT ? LARGEST_OUTPUT_BYTES : LARGEST_INPUT_BYTES)
                     ? fs_hash(path, NULL)
                     : NULL;
    return hash ? hash
                : g_strdup_printf("%" PRId64 " %" PRId64, (int64_t)status.st_size, fs_modified_ns(&status));
}

static char *record_path(const char *cache_entry)
{
    return g_build_filename(cache_entry, "outside", NULL);
}

Outside *outside_load(const char *cache_entry)
{
    Outside *outside = g_new(Outside, 1);
    outside->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *path = record_path(cache_entry);
    g_autofree char *text = NULL;
    size_t size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    for (size_t at = 0; at < size && text[at];) {
        const char *key = text + at, *value = text + MIN(at + strlen(key) + 1, size);
        g_hash_table_insert(outside->entries, g_strdup(key), g_strdup(value));
        at += strlen(key) + strlen(value) + 2;
    }
    return outside;
}

void outside_free(Outside *outside)
{
    if (outside)
        g_hash_table_unref(outside->entries);
    g_free(outside);
}

static const char *look_up(const Outside *outside, EntryKind kind, const char *path)
{
    g_autofree char *key = g_strdup_printf("%c%s", kind, path);
    return g_hash_table_lookup(outside->entries, key);
}

/* Takes `value`. */
static void put(Outside *outside, EntryKind kind, const char *path, char *value)
{
    g_hash_table_insert(outside->entries, g_strdup_printf("%c%s", kind, path), value);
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
    EntryKind kind = use->listed && !is_busy  ? ENTRY_LISTING
                     : use_takes_content(use) ? ENTRY_CONTENT
                                              : ENTRY_PRESENCE;
    if (outside_has_output(outside, use->path) || look_up(outside, kind, use->spelled))
        return;
    bool is_unknown = kind == ENTRY_CONTENT && was_edited_since(use->path, started_ns);
    put(outside, kind, use->spelled, is_unknown ? g_strdup("unknown") : fingerprint(kind, use->spelled));
}

/* A harness's targets are built one after another, perhaps in a folder outside. What one changes there does
 * not make the earlier ones stale. */
static void accept_own_changes(Outside *outside, const Footprint *footprint)
{
    GHashTableIter entries;
    void *key;
    for (g_hash_table_iter_init(&entries, outside->entries); g_hash_table_iter_next(&entries, &key, NULL);) {
        EntryKind kind = kind_of(key);
        const char *path = (char *)key + 1;
        if (kind == ENTRY_SOURCE || kind == ENTRY_OUTPUT || kind == ENTRY_UNSEEN)
            continue;
        g_autofree char *real = realpath(path, NULL);
        const Use *use = real ? g_hash_table_lookup(footprint->by_path, real) : NULL;
        if (use && (use->written || use->appended))
            g_hash_table_iter_remove(&entries);
        else if (kind != ENTRY_CONTENT)
            g_hash_table_iter_replace(&entries, fingerprint(kind, path));
    }
}

static bool save(const Outside *outside, const char *cache_entry, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    GHashTableIter entries;
    void *key, *value;
    for (g_hash_table_iter_init(&entries, outside->entries); g_hash_table_iter_next(&entries, &key, &value);)
        g_string_append_printf(text, "%s%c%s%c", (char *)key, '\0', (char *)value, '\0');
    g_autofree char *path = record_path(cache_entry);
    return fs_write(path, text->str, text->len, error);
}

/* Some programs have their work done by a server or in a container. ldconfig is static, but reads no sources.
 */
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

bool outside_record(const PlacedVariant *placed, const Footprint *footprint, int64_t started_ns,
                    GError **error)
{
    g_autoptr(Outside) outside = outside_load(placed->cache_entry);
    g_autoptr(Territory) territory = territory_new(placed);
    g_auto(GStrv) incidental = incidental_folders(placed);
    accept_own_changes(outside, footprint);
    EACH(const Use, use, footprint->uses) {
        Land land = territory_find(territory, use->path);
        if (land.kind == LAND_CHECKOUT && use_takes_content(use))
            put(outside, ENTRY_SOURCE, land.name, g_strdup(""));
        if (hides_inputs(use))
            put(outside, ENTRY_UNSEEN, use->path, g_strdup(""));
        if (land.kind != LAND_OUTSIDE && land.kind != LAND_USER)
            continue;
        if (use->written && g_file_test(use->path, G_FILE_TEST_IS_REGULAR) && !is_incidental(use, incidental))
            put(outside, ENTRY_OUTPUT, use->path, fingerprint(ENTRY_OUTPUT, use->path));
        if (!use->written && !use->appended && !is_incidental(use, incidental))
            add_input(outside, placed, use, started_ns);
    }
    return save(outside, placed->cache_entry, error);
}

/* A log that the build wrote may go, or be written over. */
static bool matters(EntryKind kind, char *path)
{
    if (kind != ENTRY_OUTPUT)
        return kind != ENTRY_SOURCE && kind != ENTRY_UNSEEN;
    return use_is_code(&(Use){ .path = path, .read = true, .started = true }) ||
           g_str_has_suffix(path, ".py");
}

const char *outside_find_change(const Outside *outside)
{
    GHashTableIter entries;
    void *key, *recorded;
    for (g_hash_table_iter_init(&entries, outside->entries);
         g_hash_table_iter_next(&entries, &key, &recorded);) {
        EntryKind kind = kind_of(key);
        char *path = (char *)key + 1;
        g_autofree char *found = matters(kind, path) ? fingerprint(kind, path) : NULL;
        if (found && !streq(found, recorded))
            return path;
    }
    return NULL;
}

const char *outside_find_unseen(const Outside *outside)
{
    GHashTableIter entries;
    void *key;
    for (g_hash_table_iter_init(&entries, outside->entries); g_hash_table_iter_next(&entries, &key, NULL);)
        if (kind_of(key) == ENTRY_UNSEEN)
            return (char *)key + 1;
    return NULL;
}

const char *outside_find_conflict(const Outside *first, const Outside *second)
{
    GHashTableIter entries;
    void *key, *recorded;
    for (g_hash_table_iter_init(&entries, first->entries);
         g_hash_table_iter_next(&entries, &key, &recorded);) {
        const char *other = g_hash_table_lookup(second->entries, key);
        if (kind_of(key) == ENTRY_CONTENT && other && !streq(other, recorded))
            return (char *)key + 1;
    }
    return NULL;
}

bool outside_has_output(const Outside *outside, const char *path)
{
    return look_up(outside, ENTRY_OUTPUT, path) != NULL;
}

bool outside_output_is_intact(const Outside *outside, const char *path)
{
    g_autofree char *found = fingerprint(ENTRY_OUTPUT, path);
    return streq(found, look_up(outside, ENTRY_OUTPUT, path));
}

bool outside_has_source(const Outside *outside, const char *name)
{
    return look_up(outside, ENTRY_SOURCE, name) != NULL;
}
