#include "daemon/runner/job/data_sets.h"

#include "daemon/runner/job/files.h"
#include "daemon/runner/job/hashed.h"
#include "schema/util/text.h"

static GPtrArray *hash_all(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) data_sets = g_ptr_array_new_with_free_func((GDestroyNotify)hashed_free);
    EACH(const char, path, attempt->spec->data) {
        Hashed *hashed = hashed_take(attempt, path, LINKS_FOLLOWED, error);
        if (!hashed) {
            g_prefix_error(error, "%s: ", attempt->spec->data_place);
            return NULL;
        }
        g_ptr_array_add(data_sets, hashed);
    }
    return g_steal_pointer(&data_sets);
}

bool data_sets_pin(Attempt *attempt, GError **error)
{
    if (attempt->spec->data->len == 0)
        return true;
    g_autoptr(GPtrArray) data_sets = hash_all(attempt, error);
    if (!data_sets)
        return false;
    g_autoptr(GPtrArray) digests = pairs_new();
    EACH(const Hashed, hashed, data_sets)
        pairs_add(digests, hashed->path, hashed->sha256);
    g_autofree char *path = g_build_filename(attempt->dir, JOB_DATA, NULL);
    return file_write_pairs(path, digests, error);
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(Hashed *const *)a)->path, (*(Hashed *const *)b)->path);
}

/* The same data is the same wherever a host keeps it, and in whatever order a spec lists it. Two files that
 * swap their contents are other data. */
static char *digest_of_all(GPtrArray *data_sets)
{
    g_ptr_array_sort(data_sets, by_path);
    g_autoptr(GPtrArray) digests = texts_new();
    EACH(const Hashed, hashed, data_sets)
        texts_add(digests, hashed->sha256);
    g_autofree char *all = texts_join(digests, " ");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
}

GPtrArray *data_sets_restore(Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) data_sets = hash_all(attempt, error);
    if (!data_sets || data_sets->len == 0)
        return g_steal_pointer(&data_sets);
    g_autofree char *path = g_build_filename(attempt->dir, JOB_DATA, NULL);
    g_autoptr(GPtrArray) pinned = file_read_pairs(path);
    g_autoptr(json_t) facts = json_object();
    EACH(const Hashed, hashed, data_sets) {
        if (!streq(pairs_get(pinned, hashed->path), hashed->sha256))
            return fail_null(error, ERROR_FAILED,
                             "%s: %s is not as it was when the job was built: submit it again",
                             attempt->spec->data_place, hashed->path);
        json_object_set_new(facts, hashed->path,
                            json_pack("{ss sI sI}", "sha256", hashed->sha256, "files",
                                      (json_int_t)hashed->files, "bytes", (json_int_t)hashed->size_bytes));
    }
    attempt_record_environment(attempt, NULL, json_pack("{sO}", "data", facts));
    attempt->data_sha256 = digest_of_all(data_sets);
    return g_steal_pointer(&data_sets);
}

bool data_sets_confirm(Attempt *attempt, const GPtrArray *data_sets, GError **error)
{
    EACH(const Hashed, hashed, data_sets) {
        if (!hashed_confirm(attempt, hashed, error)) {
            g_prefix_error(error, "%s: ", attempt->spec->data_place);
            return false;
        }
    }
    return true;
}

bool data_sets_hold(const Attempt *attempt, const char *path)
{
    EACH(const char, data_set, attempt->spec->data) {
        g_autofree char *real = path_resolve(data_set);
        if (path_within(path, data_set) || path_within(path, real))
            return true;
    }
    return false;
}
