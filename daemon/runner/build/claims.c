/* A claim is a file in the cache's claims/, named after the entry and the job's folder. It is locked during
 * the build stage, and has content once it is kept. Nothing releases that of a job which is cancelled while
 * it waits. */
#include "daemon/runner/build/claims.h"

#include "daemon/runner/job/files.h"

static const int64_t lifetime_ns = 86400 * SECOND_NS;

struct Claims {
    const Attempt *attempt;
    GArray *locks;
};

/* What the paths of the entry's claims start with. */
static char *claim_prefix(const Attempt *attempt, const char *entry)
{
    g_autofree char *name = g_path_get_basename(entry);
    return g_strdup_printf("%s/claims/%s.", attempt->cache_dir, name);
}

static char *claim_path(const Attempt *attempt, const char *entry)
{
    g_autofree char *job = path_resolve(attempt->dir);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, job, -1);
    g_autofree char *prefix = claim_prefix(attempt, entry);
    return g_strdup_printf("%s%.24s", prefix, digest);
}

Claims *claims_new(const Attempt *attempt)
{
    Claims *claims = g_new(Claims, 1);
    *claims = (Claims){ attempt, g_array_new(false, false, sizeof(int)) };
    return claims;
}

void claims_add(Claims *claims, const char *entry)
{
    g_autofree char *path = claim_path(claims->attempt, entry);
    int lock = fs_make_parent(path, NULL) ? fs_lock(path, false) : -1;
    if (lock >= 0)
        g_array_append_val(claims->locks, lock);
}

void claims_keep(const Claims *claims)
{
    for (guint i = 0; i < claims->locks->len; i++)
        fs_write_all(g_array_index(claims->locks, int, i), "kept", strlen("kept"));
}

void claims_free(Claims *claims)
{
    if (!claims)
        return;
    for (guint i = 0; i < claims->locks->len; i++)
        close(g_array_index(claims->locks, int, i));
    g_array_unref(claims->locks);
    g_free(claims);
}

void claim_release(const Attempt *attempt, const char *entry)
{
    g_autofree char *path = claim_path(attempt, entry);
    unlink(path);
}

static bool is_live(const char *path)
{
    g_auto(Fd) lock = fs_lock(path, false);
    struct stat status;
    if (lock < 0 || fstat(lock, &status) < 0)
        return true;
    return status.st_size > 0 && g_get_real_time() * MICROSECOND_NS - fs_modified_ns(&status) < lifetime_ns;
}

bool claim_is_held(const Attempt *attempt, const char *entry)
{
    g_autofree char *own = claim_path(attempt, entry);
    g_autofree char *prefix = claim_prefix(attempt, entry);
    g_autofree char *folder = g_strconcat(attempt->cache_dir, "/claims", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_strconcat(folder, "/", name, NULL);
        if (!g_str_has_prefix(path, prefix) || streq(path, own))
            continue;
        if (is_live(path))
            return true;
        unlink(path);
    }
    return false;
}
