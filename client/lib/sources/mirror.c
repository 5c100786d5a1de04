#include "client/lib/sources/mirror.h"

#include "client/lib/cli.h"
#include "schema/spec/spec.h"
#include "schema/util/fs.h"
#include "schema/util/git.h"
#include "schema/util/text.h"

#define REMOTE_HEAD "refs/matrix/HEAD"

static bool fetch(const Git *git, const char *url, const char *refspec, GHashTable *fetched, GError **error)
{
    if (!g_hash_table_add(fetched, g_strconcat(url, " ", refspec, NULL)))
        return true;
    return git_run(git, error, "fetch", "--quiet", "--force", "--prune", "--", url, refspec, NULL);
}

/* Branches and tags are always fetched. Anything else is fetched when a ref asks for it. */
static bool fetch_special(const Git *git, const char *url, const char *ref, GHashTable *fetched,
                          GError **error)
{
    g_autofree char *name = g_strndup(ref, strcspn(ref, "~^"));
    if (!*name || streq(name, "HEAD"))
        return fetch(git, url, "HEAD:" REMOTE_HEAD, fetched, error);
    if (g_str_has_prefix(name, "refs/") ||
        g_regex_match_simple("^(pull|merge-requests)/\\d+/(head|merge)$", name, 0, 0)) {
        const char *prefix = g_str_has_prefix(name, "refs/") ? "" : "refs/";
        g_autofree char *refspec = g_strdup_printf("%s%s:%s%s", prefix, name, prefix, name);
        return fetch(git, url, refspec, fetched, error);
    }
    if (text_is_object_name(name) && !git_run(git, NULL, "cat-file", "-e", name, NULL))
        return fetch(git, url, name, fetched, error);
    return true;
}

char *mirror_fetch(const char *url, const char *ref, GHashTable *fetched, GError **error)
{
    static const char *const unattended[] = { "GIT_TERMINAL_PROMPT=0", NULL };
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
    g_autofree char *dir = g_strdup_printf("%s/matrixd/mirrors/%.24s", g_get_user_cache_dir(), hash);
    g_autofree char *lock_path = g_strconcat(dir, ".lock", NULL);
    if (!fs_make_dir(dir, error))
        return NULL;
    G_GNUC_UNUSED g_auto(Fd) lock = fs_lock(lock_path, true);
    const Git git = { .dir = dir, .env = isatty(STDIN_FILENO) ? NULL : unattended };
    if (g_hash_table_add(fetched, g_strdup(url))) {
        g_autoptr(GRegex) credentials = g_regex_new("://[^/]*@", 0, 0, NULL);
        g_autofree char *shown = g_regex_replace_literal(credentials, url, -1, 0, "://", 0, NULL);
        cli_say("fetching %s", shown);
        if (!git_run(&git, error, "init", "--quiet", "--bare", "--template=", NULL) ||
            !git_run(&git, error, "symbolic-ref", "HEAD", REMOTE_HEAD, NULL) ||
            !git_run(&git, error, "fetch", "--quiet", "--force", "--prune", "--", url,
                     "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", NULL))
            return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(ref, "...", 2);
    for (char **part = parts; *part; part++)
        if (!fetch_special(&git, url, *part, fetched, error))
            return NULL;
    return g_steal_pointer(&dir);
}

char *mirror_find(const char *source, const char *ref, GError **error)
{
    g_autoptr(GHashTable) fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (spec_source_is_url(source))
        return mirror_fetch(source, ref, fetched, error);
    if (!g_file_test(source, G_FILE_TEST_IS_DIR))
        return fail_null(error, ERROR_INPUT, "there is no folder %s", source);
    return g_strdup(source);
}

char *mirror_resolve_url(const char *parent_url, const char *url)
{
    if (!g_str_has_prefix(url, "./") && !g_str_has_prefix(url, "../"))
        return g_strdup(url);
    g_autoptr(GString) base = g_string_new(parent_url);
    if (g_str_has_suffix(base->str, "/"))
        g_string_truncate(base, base->len - 1);
    char separator = '/';
    for (; g_str_has_prefix(url, "./") || g_str_has_prefix(url, "../"); url = strchr(url, '/') + 1) {
        /* In host:repo, the colon separates as a slash does. */
        const char *cut = strrchr(base->str, '/') ? strrchr(base->str, '/') : strrchr(base->str, ':');
        if (url[1] == '.' && cut) {
            separator = *cut;
            g_string_truncate(base, (size_t)(cut - base->str));
        }
    }
    return g_strdup_printf("%s%c%s", base->str, separator, url);
}
