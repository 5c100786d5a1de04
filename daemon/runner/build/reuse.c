#include "daemon/runner/build/reuse.h"

#include "daemon/runner/build/checkout.h"
#include "daemon/runner/build/edited.h"
#include "daemon/runner/build/usage.h"
#include "daemon/runner/job/cache_entry.h"
#include "daemon/runner/job/files.h"

#define REVISION_VARIABLE "MATRIX_REVISION"

enum { MANY_FILES = 50 };

typedef struct {
    const char *entry;
    const PlacedVariant *placed;
    const Contents *built, *wanted;
    const Usage *usage;
} Comparison;

static bool is_below_replaced(const Usage *usage, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(name);
    return !streq(folder, ".") &&
           (usage_of(usage, folder) & USAGE_REPLACED || is_below_replaced(usage, folder));
}

/* The footprint has a path without the links that led to it, and lacks the loader's searches and some of the
 * shell's. git's settings change its answers. */
static bool is_used_unseen(const Comparison *comparison, const char *name, ItemKind before, ItemKind after)
{
    g_autofree char *path = g_build_filename(comparison->placed->cache_entry, name, NULL);
    if (before == ITEM_LINK || after == ITEM_LINK || (after != ITEM_FOLDER && checkout_is_product(path)))
        return true;
    if (after == ITEM_PROGRAM && before != ITEM_PROGRAM)
        return true;
    return comparison->usage->git && g_str_has_prefix(strrchr(name, '/'), "/.git") && after != ITEM_FOLDER;
}

static char *judge_difference(const Comparison *comparison, const char *name)
{
    const Usage *usage = comparison->usage;
    ItemKind before = (ItemKind)*contents_get(comparison->built, name);
    ItemKind after = (ItemKind)*contents_get(comparison->wanted, name);
    g_autofree char *folder = g_path_get_dirname(name);
    const char *shown = strchr(name, '/') + 1;
    if (usage_of(usage, name) & (before == after ? USAGE_CONTENT : USAGE_SOUGHT) ||
        is_below_replaced(usage, name))
        return g_strdup_printf(before ? "it used %s" : "it looked for %s", shown);
    if (before != after && usage_of(usage, folder) & USAGE_LISTED)
        return g_strdup_printf("it listed the folder of %s", shown);
    return is_used_unseen(comparison, name, before, after) ? g_strdup_printf("it may have used %s", shown)
                                                           : NULL;
}

static bool has_other_answers(const Comparison *comparison)
{
    const Contents *built = comparison->built, *wanted = comparison->wanted;
    guint asked = comparison->usage->git;
    return (asked & GIT_HISTORY && !streq(built->history, wanted->history)) ||
           (asked & GIT_DIRTY && !streq(built->dirty, wanted->dirty)) ||
           (asked & GIT_STATUS && !streq(built->status, wanted->status));
}

static bool file_mentions(const char *path, const char *const *words)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file)
        return true;
    for (; *words; words++)
        if (memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), *words, strlen(*words)))
            return true;
    return false;
}

/* Nothing shows who reads a variable. But a reader has its name, and a product may have that or its value. */
static bool may_know_revision(const Comparison *comparison)
{
    enum { SHORT_HASH = 7 };
    g_autofree char *value = g_strndup(comparison->built->revision, SHORT_HASH);
    const char *const name[] = { REVISION_VARIABLE, NULL }, *const both[] = { REVISION_VARIABLE,
                                                                              *value ? value : NULL, NULL };
    const Variant *variant = comparison->placed->variant;
    if (strstr(variant->recipe, REVISION_VARIABLE) ||
        (variant->workload.list && strstr(variant->workload.list, REVISION_VARIABLE)))
        return true;
    g_autoptr(GPtrArray) listing = cache_entry_list(comparison->entry);
    EACH(const Pair, item, listing) {
        bool is_unused = *contents_get(comparison->built, item->name) &&
                         !(usage_of(comparison->usage, item->name) & USAGE_CONTENT);
        g_autofree char *path = g_build_filename(comparison->entry, item->name, NULL);
        if (strchr(item->name, '/') && !is_unused && file_mentions(path, both))
            return true;
    }
    GHashTableIter used;
    void *path;
    for (g_hash_table_iter_init(&used, comparison->usage->flags); g_hash_table_iter_next(&used, &path, NULL);)
        if (g_path_is_absolute(path) && file_mentions(path, name))
            return true;
    return false;
}

char *reuse_find_obstacle(const char *entry, const PlacedVariant *placed, const Contents *wanted)
{
    g_autoptr(Contents) built = contents_load(entry);
    g_autoptr(Usage) usage = usage_load(entry);
    if (!built || usage->doubt)
        return g_strdup(usage->doubt ? usage->doubt : "its checkout is not known");
    const Comparison comparison = { entry, placed, built, wanted, usage };
    g_autoptr(GPtrArray) names = contents_compare(built, wanted);
    EACH(const char, name, names) {
        g_autofree char *obstacle = judge_difference(&comparison, name);
        /* Then it may be another project's, with the same command. */
        if (obstacle && names->len > MANY_FILES)
            return g_strdup_printf("its checkout differs in %u files", names->len);
        if (obstacle)
            return g_steal_pointer(&obstacle);
    }
    if (has_other_answers(&comparison))
        return g_strdup("it used git, whose answers may differ");
    if (!streq(built->revision, wanted->revision) && may_know_revision(&comparison))
        return g_strdup("it may have used " REVISION_VARIABLE);
    return NULL;
}

static bool is_file(ItemKind kind)
{
    return kind == ITEM_FILE || kind == ITEM_PROGRAM;
}

static bool move_repositories(const char *entry, const PlacedVariant *placed, const Contents *wanted,
                              GError **error)
{
    EACH(const Pair, item, wanted->items) {
        if (*item->text != ITEM_REPOSITORY)
            continue;
        g_autofree char *from = g_build_filename(placed->cache_entry, item->name, NULL);
        g_autofree char *to = g_build_filename(entry, item->name, NULL);
        if (!fs_remove(to, error))
            return false;
        if (rename(from, to) < 0)
            return fail_errno(error, "replace", to);
    }
    return true;
}

static bool revise_item(const char *from, const char *to, ItemKind before, ItemKind after, GError **error)
{
    struct stat status;
    /* It may have gone with a folder, whose name a file has now. */
    if (lstat(to, &status) == 0 && !(is_file(before) && is_file(after)) && !fs_remove(to, error))
        return false;
    if (after == ITEM_FOLDER)
        return (stat(from, &status) == 0 && mkdir(to, status.st_mode) == 0) ||
               fail_errno(error, "create", to);
    return !is_file(after) || edited_replace(from, to, error);
}

bool reuse_revise(const char *entry, const PlacedVariant *placed, const Contents *wanted, GError **error)
{
    g_autoptr(Contents) built = contents_load(entry);
    if (!built)
        return fail(error, ERROR_FAILED, "%s has lost its list of files", entry);
    g_autoptr(GPtrArray) names = contents_compare(built, wanted);
    g_autoptr(GPtrArray) files = texts_new();
    EACH(const char, name, names) {
        ItemKind before = (ItemKind)*contents_get(built, name), after = (ItemKind)*contents_get(wanted, name);
        g_autofree char *from = g_build_filename(placed->cache_entry, name, NULL);
        g_autofree char *to = g_build_filename(entry, name, NULL);
        if (!revise_item(from, to, before, after, error))
            return false;
        if (is_file(before) || is_file(after))
            texts_add(files, name);
    }
    return move_repositories(entry, placed, wanted, error) && edited_add(entry, files, error) &&
           contents_save(wanted, entry, error);
}
