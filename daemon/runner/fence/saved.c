/* A call that saves its answer outside the variant's folders, as joblib or a memo in /tmp does, hands it to
 * the next variant, which then agrees without having worked. What set-up saves is taken for an input.
 *
 * The file outlives the job, so its writer is recorded in the cache's saved/, by a digest of its path. A
 * record holds while the file keeps its date. */
#include <inttypes.h>

#include "daemon/runner/fence/rules.h"
#include "daemon/runner/job/cache_entry.h"

enum { COUNTER_BYTES = 24 };

/* Their owners find entries by content, or download them. */
static bool is_a_tools_cache(const char *path)
{
    return g_regex_match_simple(
        "/\\.?(nv|ccache|sccache|go-build|cargo|npm|m2|gradle|pip|uv|fontconfig|matplotlib|huggingface|torch|"
        "mesa_shader_cache[^/]*|miopen|hsperfdata_[^/]*)/",
        path, G_REGEX_RAW, 0);
}

/* When a file that could hold an answer was written, as the first line of a record; or NULL. Compiled code
 * has rules of its own. */
static char *date_line(const Account *account, const Use *use)
{
    LandKind kind = account_land(account, use).kind;
    struct stat status;
    if (kind != LAND_OUTSIDE && kind != LAND_USER)
        return NULL;
    if (stat(use->path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    if (use_is_code(use) || is_a_tools_cache(use->path))
        return NULL;
    return g_strdup_printf("%" PRId64 "\n", fs_modified_ns(&status));
}

static char *record_path(const PlacedVariant *placed, const Use *use)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, use->path, -1);
    return g_build_filename(placed->attempt->cache_dir, "saved", digest, NULL);
}

static char *record_of(const PlacedVariant *placed, const char *date)
{
    g_autofree char *key = cache_entry_get_key(placed->cache_entry);
    return g_strconcat(date, placed->cache_entry, key ? key : "", "\n", placed->variant->name, NULL);
}

/* A file that is read and then written anew may be a memo, unless it is a counter or a dot file. */
static bool takes_answers(const Use *use)
{
    if (!use->read_first || !use->replaced)
        return use->read_first;
    g_autofree char *text = fs_size(use->path) < COUNTER_BYTES ? fs_read_trimmed(use->path) : NULL;
    bool is_counter = text && strspn(text, G_CSET_DIGITS) == strlen(text);
    return !is_counter && strrchr(use->path, '/')[1] != '.';
}

/* The name of the variant that saved what this one read, if that is another or had another build; or NULL. */
static char *find_writer(const Account *account, const Use *use)
{
    g_autofree char *path = record_path(account->placed, use);
    g_autofree char *record = takes_answers(use) ? fs_read_trimmed(path) : NULL;
    g_autofree char *date = record ? date_line(account, use) : NULL;
    if (!date || !g_str_has_prefix(record, date))
        return NULL;
    g_autofree char *own = record_of(account->placed, date);
    return streq(record, own) ? NULL : g_strdup(strrchr(record, '\n') + 1);
}

/* A database that a variant opened for updating counts as written even if an earlier variant wrote it. */
bool saved_record(const Account *account, GError **error)
{
    EACH(const Use, use, account->footprint->uses) {
        if (!use->saved || !use->written)
            continue;
        g_autofree char *date = date_line(account, use);
        g_autofree char *writer = find_writer(account, use);
        if (!date || writer)
            continue;
        g_autofree char *path = record_path(account->placed, use);
        g_autofree char *record = record_of(account->placed, date);
        if (!fs_write(path, record, strlen(record), error))
            return false;
    }
    return true;
}

bool rule_saved_answers(const Evidence *evidence, const Account *account, GError **error)
{
    EACH(const Use, use, account->footprint->uses) {
        g_autofree char *writer = find_writer(account, use);
        if (writer)
            return fail(error, ERROR_FAILED,
                        "reads %s, which a call of %s \"%s\" saved, so its answer may not be its own. Keep "
                        "that file in $MATRIX_CACHE; or, if it is an input for all variants, touch it",
                        use->path,
                        streq(writer, account->placed->variant->name) ? "an earlier build of" : "variant",
                        writer);
    }
    return true;
}
