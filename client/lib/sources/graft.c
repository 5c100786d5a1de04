#include "client/lib/sources/graft.h"

#include "client/lib/sources/selection.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

struct Graft {
    SuitePaths suite;
    GPtrArray *listing;
    char *start;
    char *digest, *settings; /* as a PinnedSuite has them */
};

/* One repository of the checkout that gets the suite. */
typedef struct {
    Git git;
    const char *path, *scratch;
    GPtrArray *own, *given; /* its files, and the owner's as they would lie in this checkout */
    Selection *selection;
    GPtrArray *files; /* what it is to have */
} Stock;

static void stock_clear(Stock *stock)
{
    g_ptr_array_unref(stock->own);
    g_ptr_array_unref(stock->given);
    g_ptr_array_unref(stock->files);
    selection_free(stock->selection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stock, stock_clear)

/* `file` may be NULL. */
static char *read_settings(const ListedFile *file, bool of_pytest, GError **error)
{
    g_autofree char *text =
        file ? git_read(file->git, error, "cat-file", "blob", file->object, NULL) : g_strdup("");
    return text ? selection_settings(text, of_pytest) : NULL;
}

static bool take_digests(Graft *graft, GError **error)
{
    g_autoptr(Selection) selection = selection_new(&graft->suite, graft->start, graft->listing, NULL);
    g_autoptr(GString) files = g_string_new(NULL);
    g_autoptr(GString) settings = g_string_new(NULL);
    EACH(const ListedFile, file, graft->listing) {
        if (selection_find(selection, file->path))
            g_string_append_printf(files, "%s %s %s\n", file->mode, file->object, file->path);
        if (!g_hash_table_contains(selection->settings, file->path))
            continue;
        g_autofree char *section = read_settings(file, true, error);
        if (!section)
            return false;
        g_string_append(settings, section);
    }
    g_string_append(files, settings->str);
    graft->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, files->str, -1);
    if (settings->len)
        graft->settings = g_compute_checksum_for_string(G_CHECKSUM_SHA256, settings->str, -1);
    return true;
}

Graft *graft_new(SuitePaths *suite, GPtrArray *listing, const char *start, GError **error)
{
    g_autoptr(Graft) graft = g_new(Graft, 1);
    *graft = (Graft){ *suite, listing, g_strdup(start), NULL, NULL };
    *suite = (SuitePaths){ 0 };
    return take_digests(graft, error) ? g_steal_pointer(&graft) : NULL;
}

void graft_free(Graft *graft)
{
    if (!graft)
        return;
    suite_paths_clear(&graft->suite);
    g_ptr_array_unref(graft->listing);
    g_free(graft->start);
    g_free(graft->digest);
    g_free(graft->settings);
    g_free(graft);
}

const char *graft_start(const Graft *graft)
{
    return graft->start;
}

const char *graft_digest(const Graft *graft)
{
    return graft->digest;
}

static GPtrArray *move_listing(const Graft *graft, const char *start)
{
    GPtrArray *moved = listing_new();
    bool is_alike = streq(start, graft->start);
    EACH(const ListedFile, file, graft->listing) {
        const char *rest = listing_within(file->path, is_alike ? "" : graft->start);
        g_autofree char *path = rest ? g_build_filename(is_alike ? "" : start, rest, NULL) : NULL;
        if (path && !listed_is_submodule(file))
            listing_add(moved, path, file);
    }
    return moved;
}

/* A submodule stays, and gets its share of the suite in its own turn. */
static void choose_files(Stock *stock)
{
    g_autoptr(GPtrArray) submodules = listing_new();
    EACH(const ListedFile, file, stock->own) {
        if (listed_is_submodule(file))
            listing_add(submodules, file->path, file);
        if (listed_is_submodule(file) || !selection_find(stock->selection, file->path))
            listing_add(stock->files, file->path, file);
    }
    EACH(const ListedFile, file, stock->given) {
        bool belongs =
            listing_within(file->path, stock->path) && selection_find(stock->selection, file->path);
        EACH(const ListedFile, submodule, submodules)
            belongs = belongs && !listing_within(file->path, submodule->path);
        if (belongs)
            listing_add(stock->files, file->path, file);
    }
}

/* The rest of such a file says how the variant is built, and stays its own. */
static bool splice_settings(Stock *stock, const char *path, GError **error)
{
    ListedFile *own = list_find(stock->files, path);
    const ListedFile *given = list_find(stock->given, path);
    if (own && given && streq(own->object, given->object))
        return true;
    g_autofree char *before = read_settings(own, true, error);
    g_autofree char *after = before ? read_settings(given, true, error) : NULL;
    if (!after || streq(before, after))
        return after != NULL;
    g_autofree char *rest = read_settings(own, false, error);
    g_autofree char *text = g_strconcat(rest, "\n\n", after, "\n", NULL);
    g_autofree char *file = g_build_filename(stock->scratch, "settings", NULL);
    if (!rest || !fs_write(file, text, strlen(text), error))
        return false;
    g_autofree char *object =
        git_read(&stock->git, error, "hash-object", "-w", "--no-filters", "--", file, NULL);
    if (!object)
        return false;
    g_ptr_array_remove(stock->files, own);
    listing_add(stock->files, path, &(ListedFile){ .mode = "100644", .object = object, .git = &stock->git });
    return true;
}

static bool splice_all_settings(Stock *stock, GError **error)
{
    g_autofree void **paths = g_hash_table_get_keys_as_array(stock->selection->settings, NULL);
    for (void **path = paths; *path; path++) {
        bool belongs = listing_within(*path, stock->path) && !selection_find(stock->selection, *path);
        EACH(const ListedFile, file, stock->own)
            belongs = belongs && !(listed_is_submodule(file) && listing_within(*path, file->path));
        if (belongs && !splice_settings(stock, *path, error))
            return false;
    }
    return true;
}

static GPtrArray *list_edits(const Stock *stock)
{
    GPtrArray *edits = texts_new();
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(ListedFile, file, stock->own)
        g_hash_table_insert(left, file->path, file);
    EACH(const ListedFile, file, stock->files) {
        const ListedFile *own = g_hash_table_lookup(left, file->path);
        if (!own || !streq(own->object, file->object) || !streq(own->mode, file->mode))
            texts_add(edits, file->path);
        g_hash_table_remove(left, file->path);
    }
    EACH(const ListedFile, file, stock->own)
        if (g_hash_table_contains(left, file->path))
            texts_add(edits, file->path);
    return edits;
}

/* A module that is new may hold code that has moved there from another. */
static void add_modules(const Stock *stock, const GPtrArray *edits, GPtrArray *modules)
{
    bool has_lost_one = false;
    g_autoptr(GPtrArray) edited = texts_new();
    EACH(const char, path, edits) {
        if (!g_str_has_suffix(path, ".py") || !g_utf8_validate(path, -1, NULL))
            continue;
        texts_add(edited, path);
        has_lost_one = has_lost_one || list_find(stock->own, path);
    }
    if (has_lost_one)
        g_ptr_array_extend_and_steal(modules, g_steal_pointer(&edited));
}

static void describe(const Graft *graft, const Stock *stock, const GPtrArray *edits, Pin *pin)
{
    if (!pin->suite) {
        pin->suite = pinned_suite_new();
        pin->suite->digest = g_strdup(graft->digest);
        pin->suite->settings = g_strdup(graft->settings);
        EACH(const ListedFile, file, stock->given) {
            const char *path = selection_find(stock->selection, file->path);
            if (path && g_utf8_validate(path, -1, NULL))
                texts_add_once(pin->suite->paths, path);
        }
    }
    pin->suite->edits += edits->len;
    add_modules(stock, edits, pin->suite->modules);
    if (edits->len && !pin->suite->first_edit)
        pin->suite->first_edit = text_printable(edits->pdata[0], false);
}

static bool commit_files(const Stock *stock, Snapshot *snapshot, GError **error)
{
    g_autoptr(GString) index = g_string_new(NULL);
    g_autoptr(GHashTable) lenders = g_hash_table_new(NULL, NULL);
    EACH(const ListedFile, file, stock->files) {
        g_string_append_printf(index, "%s %s\t%s%c", file->mode, file->object,
                               listing_within(file->path, stock->path), '\0');
        if (file->git != &stock->git && g_hash_table_add(lenders, (void *)file->git) &&
            !snapshot_borrow(snapshot, stock->git.dir, file->git, error))
            return false;
    }
    return snapshot_replace(snapshot, stock->git.dir, index, stock->scratch, error);
}

bool graft_apply(const Graft *graft, Pin *pin, const char *dir, const char *path, Snapshot *snapshot,
                 const char *scratch, GError **error)
{
    g_auto(Stock) stock = { .git = { .dir = dir, .env = (const char **)snapshot->env },
                            .path = path,
                            .scratch = scratch,
                            .own = listing_new(),
                            .given = move_listing(graft, pin->prefix),
                            .files = listing_new() };
    if (!listing_read(stock.own, &stock.git, snapshot->commit, path, error))
        return false;
    stock.selection = selection_new(&graft->suite, pin->prefix, stock.given, stock.own);
    choose_files(&stock);
    if (!splice_all_settings(&stock, error))
        return false;
    g_autoptr(GPtrArray) edits = list_edits(&stock);
    describe(graft, &stock, edits, pin);
    if (edits->len == 0)
        return true;
    if (stock.own->len && g_hash_table_contains(stock.selection->paths, ""))
        return fail(
            error, ERROR_INPUT,
            "the suite is the whole source, so every variant would run the candidate's code: name the "
            "folder of the benchmarks alone");
    return commit_files(&stock, snapshot, error);
}
