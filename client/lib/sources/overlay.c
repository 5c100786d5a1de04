#include "client/lib/sources/overlay.h"

#include "client/lib/cli.h"
#include "client/lib/sources/snapshot.h"
#include "schema/util/fs.h"

enum { LFS_OID_LENGTH = 64 };

struct Overlay {
    GHashTable *files; /* by path in the checkout, where the content is */
    GChecksum *digest;
};

static Overlay *overlay_new(void)
{
    Overlay *overlay = g_new(Overlay, 1);
    *overlay = (Overlay){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                          g_checksum_new(G_CHECKSUM_SHA256) };
    return overlay;
}

void overlay_free(Overlay *overlay)
{
    if (!overlay)
        return;
    g_hash_table_unref(overlay->files);
    g_checksum_free(overlay->digest);
    g_free(overlay);
}

const char *overlay_name(const Overlay *overlay)
{
    return g_checksum_get_string(overlay->digest);
}

static void add(Overlay *overlay, const char *path, const char *content, const char *hash)
{
    g_hash_table_insert(overlay->files, g_strdup(path), g_strdup(content));
    g_checksum_update(overlay->digest, (const guchar *)hash, -1);
    g_checksum_update(overlay->digest, (const guchar *)path, (gssize)strlen(path) + 1);
}

static Overlay *unless_empty(Overlay *overlay)
{
    if (g_hash_table_size(overlay->files) > 0)
        return overlay;
    overlay_free(overlay);
    return NULL;
}

static char *lfs_store(const Git *git)
{
    static const char key[] = "\nLocalMediaDir=";
    g_autofree char *settings = git_read(git, NULL, "lfs", "env", NULL);
    const char *line = settings ? strstr(settings, key) : NULL;
    if (!line)
        return NULL;
    g_autofree char *dir = g_strndup(line + strlen(key), strcspn(line + strlen(key), "\n"));
    return g_canonicalize_filename(dir, git->dir);
}

/* Each line is an object's name, a mark and a path, with a space between them. */
static Overlay *gather_lfs(char **lines, const char *store)
{
    Overlay *overlay = overlay_new();
    for (char **line = lines; *line; line++) {
        if (strlen(*line) <= LFS_OID_LENGTH + strlen(" * "))
            continue;
        g_autofree char *oid = g_strndup(*line, LFS_OID_LENGTH);
        g_autofree char *content = g_strdup_printf("%s/%.2s/%.2s/%s", store, oid, oid + 2, oid);
        if (access(content, R_OK) == 0)
            add(overlay, *line + LFS_OID_LENGTH + strlen(" * "), content, oid);
    }
    return overlay;
}

/* Whether the user's own `git checkout` would. */
static bool may_download(const Git *git)
{
    g_autofree char *filter = git_read(git, NULL, "config", "--get", "filter.lfs.smudge", NULL);
    const char *skip = g_getenv("GIT_LFS_SKIP_SMUDGE");
    return filter && !strstr(filter, "--skip") && !streq(skip, "1") && !streq(skip, "true");
}

Overlay *overlay_of_lfs(const Git *git, const char *commit, const char *url)
{
    g_autofree char *store = lfs_store(git);
    g_autofree char *listing = git_read(git, NULL, "lfs", "ls-files", "--long", commit, NULL);
    if (!store || !listing)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    Overlay *overlay = gather_lfs(lines, store);
    if (g_hash_table_size(overlay->files) == g_strv_length(lines) || !may_download(git))
        return unless_empty(overlay);
    overlay_free(overlay);
    cli_say("fetching the Git LFS files of %.12s", commit);
    /* What cannot be had stays a pointer, and a job that reads one is refused. */
    git_run(git, NULL, "lfs", "fetch", url ? url : "origin", commit, NULL);
    return unless_empty(gather_lfs(lines, store));
}

static bool has_path(const Git *git, const char *commit, const char *path)
{
    g_autofree char *name = g_strconcat(commit, ":", path, NULL);
    return git_run(git, NULL, "cat-file", "-e", name, NULL);
}

Overlay *overlay_of_versions(const Git *git, const char *commit)
{
    g_autoptr(GPtrArray) ignored = git_list(git, NULL, "ls-files", "-z", "--others", "--ignored",
                                            "--exclude-standard", "--directory", NULL);
    if (!ignored)
        return NULL;
    g_autoptr(GRegex) version_file = g_regex_new("/_*version_*\\.py$", G_REGEX_RAW, 0, NULL);
    Overlay *overlay = overlay_new();
    EACH(const char, path, ignored) {
        if (!g_regex_match(version_file, path, 0, NULL))
            continue;
        g_autofree char *package = g_path_get_dirname(path);
        g_autofree char *content = g_build_filename(git->dir, path, NULL);
        g_autofree char *hash = fs_hash(content, NULL);
        if (hash && has_path(git, commit, package) && !has_path(git, commit, path))
            add(overlay, path, content, hash);
    }
    return unless_empty(overlay);
}

static bool lay_out(const Overlay *overlay, const char *folder, GError **error)
{
    GHashTableIter files;
    void *path, *content;
    for (g_hash_table_iter_init(&files, overlay->files); g_hash_table_iter_next(&files, &path, &content);) {
        g_autofree char *copy = g_build_filename(folder, path, NULL);
        if (!fs_is_confined(path))
            return fail(error, ERROR_INPUT, "the path \"%s\" leads out of the checkout", (char *)path);
        if (!fs_copy(content, copy, error))
            return false;
    }
    return true;
}

bool overlay_pack(const Overlay *overlay, const char *scratch, const char *pack, GError **error)
{
    g_autofree char *folder = g_build_filename(scratch, "files", NULL);
    g_autofree char *repository = g_build_filename(scratch, "git", NULL);
    g_autofree char *list = g_build_filename(scratch, "list", NULL);
    g_auto(Snapshot) snapshot = { 0 };
    if (!lay_out(overlay, folder, error) ||
        !snapshot_take(&snapshot, folder, SNAPSHOT_VERBATIM, repository, error))
        return false;
    const Git packing = { folder, (const char **)snapshot.env, list, pack };
    return fs_write(list, snapshot.commit, strlen(snapshot.commit), error) &&
           git_run(&packing, error, "pack-objects", "--quiet", "--revs", "--window=0", "--compression=1",
                   "--stdout", NULL) &&
           fs_remove(scratch, error);
}
