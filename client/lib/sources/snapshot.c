#include "client/lib/sources/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "schema/util/fs.h"
#include "schema/util/git.h"

static const char *const identity[] = { "GIT_AUTHOR_NAME=matrixctl",
                                        "GIT_AUTHOR_EMAIL=",
                                        "GIT_COMMITTER_NAME=matrixctl",
                                        "GIT_COMMITTER_EMAIL=",
                                        "GIT_AUTHOR_DATE=@0 +0000",
                                        "GIT_COMMITTER_DATE=@0 +0000",
                                        NULL };

static char *git_path(const Git *git, const char *name, GError **error)
{
    g_autofree char *path = git_read(git, error, "rev-parse", "--git-path", name, NULL);
    return path ? g_canonicalize_filename(path, git->dir) : NULL;
}

static void set(Snapshot *snapshot, const char *name, const char *value)
{
    snapshot->env = g_environ_setenv(snapshot->env, name, value, true);
}

static bool borrow_objects(Snapshot *snapshot, const char *dir, const char *scratch, GError **error)
{
    g_autofree char *objects = git_path(&(Git){ .dir = dir }, "objects", error);
    g_autofree char *alternates = g_build_filename(scratch, "info", "alternates", NULL);
    set(snapshot, "GIT_OBJECT_DIRECTORY", scratch);
    return objects && fs_write(alternates, objects, strlen(objects), error);
}

static bool borrow_repository(Snapshot *snapshot, const char *dir, const char *scratch, GError **error)
{
    g_autofree char *index = git_path(&(Git){ .dir = dir }, "index", error);
    g_autofree char *own_index = g_build_filename(scratch, "index", NULL);
    if (!index || !borrow_objects(snapshot, dir, scratch, error))
        return false;
    set(snapshot, "GIT_INDEX_FILE", own_index);
    snapshot->head = git_read(&(Git){ .dir = dir }, NULL, "rev-parse", "--verify", "--quiet", "HEAD", NULL);

    /* git trusts an entry only if it is older than the index, so the copy must keep the index's age. */
    struct stat status;
    if (stat(index, &status) < 0)
        return true;
    const struct timespec times[] = { status.st_atim, status.st_mtim };
    if (!fs_copy(index, own_index, error))
        return false;
    return utimensat(AT_FDCWD, own_index, times, 0) == 0 || fail_errno(error, "date", own_index);
}

/* `git add` passes over a file that the index says to skip or to assume unchanged, whatever it holds. One
 * that a sparse checkout leaves out stays skipped. */
static bool distrust_index(const Git *git, GError **error)
{
    g_autoptr(GPtrArray) entries = git_list(git, error, "ls-files", "-v", "-z", NULL);
    for (guint i = 0; entries && i < entries->len; i++) {
        const char *entry = entries->pdata[i], *name = entry + 2;
        g_autofree char *path = g_build_filename(git->dir, name, NULL);
        bool is_assumed = *entry == 'h' || *entry == 's';
        bool is_hidden = g_ascii_toupper(*entry) == 'S' && access(path, F_OK) == 0;
        if (is_assumed && !git_run(git, error, "update-index", "--no-split-index", "--no-assume-unchanged",
                                   "--", name, NULL))
            return false;
        if (is_hidden &&
            !git_run(git, error, "update-index", "--no-split-index", "--no-skip-worktree", "--", name, NULL))
            return false;
    }
    return entries != NULL;
}

static bool make_repository(Snapshot *snapshot, const char *dir, SnapshotKind kind, const char *scratch,
                            GError **error)
{
    if (kind == SNAPSHOT_VERBATIM) {
        set(snapshot, "GIT_CONFIG_NOSYSTEM", "1");
        set(snapshot, "GIT_CONFIG_GLOBAL", "/dev/null");
        set(snapshot, "XDG_CONFIG_HOME", scratch);
        set(snapshot, "GIT_DEFAULT_HASH", "sha1");
    }
    const Git git = { .dir = scratch, .env = (const char **)snapshot->env };
    if (!git_run(&git, error, "init", "--quiet", "--bare", "--template=", NULL))
        return false;
    set(snapshot, "GIT_DIR", scratch);
    set(snapshot, "GIT_WORK_TREE", dir);
    return true;
}

static bool commit_index(Snapshot *snapshot, const Git *git, GError **error)
{
    g_autofree char *tree = git_read(git, error, "-c", "core.splitIndex=false", "write-tree", NULL);
    if (!tree)
        return false;
    g_autofree char *head_tree = g_strconcat(snapshot->head ? snapshot->head : "", "^{tree}", NULL);
    g_autofree char *committed = snapshot->head ? git_read(git, NULL, "rev-parse", head_tree, NULL) : NULL;
    g_free(snapshot->commit);
    if (streq(tree, committed))
        snapshot->commit = g_strdup(snapshot->head);
    else
        snapshot->commit = git_read(git, error, "commit-tree", "--no-gpg-sign", "-m", "Working tree", tree,
                                    snapshot->head ? "-p" : NULL, snapshot->head, NULL);
    return snapshot->commit != NULL;
}

bool snapshot_take(Snapshot *snapshot, const char *dir, SnapshotKind kind, const char *scratch,
                   GError **error)
{
    *snapshot = (Snapshot){ .env = g_strdupv((char **)identity) };
    if (!fs_make_dir(scratch, error))
        return false;
    bool prepared = kind == SNAPSHOT_WORK_TREE ? borrow_repository(snapshot, dir, scratch, error)
                                               : make_repository(snapshot, dir, kind, scratch, error);
    if (!prepared)
        return false;

    const Git git = { .dir = dir, .env = (const char **)snapshot->env };
    if (snapshot->head)
        snapshot->index = git_read(&git, NULL, "-c", "core.splitIndex=false", "write-tree", NULL);
    if (!distrust_index(&git, error) ||
        !git_run(&git, error, "-c", "core.splitIndex=false", "add", "--all", NULL))
        return false;
    return commit_index(snapshot, &git, error);
}

bool snapshot_take_part(Snapshot *snapshot, const char *dir, const GPtrArray *paths, const char *scratch,
                        GError **error)
{
    *snapshot = (Snapshot){ .env = g_strdupv((char **)identity) };
    if (!fs_make_dir(scratch, error) || !make_repository(snapshot, dir, SNAPSHOT_FOLDER, scratch, error))
        return false;
    const Git git = { .dir = dir, .env = (const char **)snapshot->env };
    EACH(const char, name, paths) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        g_autofree char *pathspec = g_strconcat(":(literal)./", name, NULL);
        if (access(path, F_OK) == 0 &&
            !git_run(&git, error, "add", "--all", "--", pathspec, ":(exclude,glob)**/__pycache__/**", NULL))
            return false;
    }
    return commit_index(snapshot, &git, error);
}

bool snapshot_of_commit(Snapshot *snapshot, const char *dir, const char *commit, const char *scratch,
                        GError **error)
{
    *snapshot = (Snapshot){ .head = g_strdup(commit),
                            .commit = g_strdup(commit),
                            .env = g_strdupv((char **)identity) };
    return borrow_objects(snapshot, dir, scratch, error);
}

bool snapshot_borrow(const Snapshot *snapshot, const char *dir, const Git *lender, GError **error)
{
    g_autofree char *theirs = git_path(lender, "objects", error);
    if (!theirs)
        return false;
    const Git git = { .dir = dir, .env = (const char **)snapshot->env };
    g_autofree char *path = git_path(&git, "objects/info/alternates", error);
    if (!path)
        return false;
    g_autofree char *before = fs_read_trimmed(path);
    g_autofree char *after = g_strconcat(theirs, "\n", before, NULL);
    return fs_write(path, after, strlen(after), error);
}

bool snapshot_replace(Snapshot *snapshot, const char *dir, const GString *index, const char *scratch,
                      GError **error)
{
    g_autofree char *input = g_build_filename(scratch, "entries", NULL);
    g_autofree char *own_index = g_build_filename(scratch, "index", NULL);
    g_auto(GStrv) env = g_environ_setenv(g_strdupv(snapshot->env), "GIT_INDEX_FILE", own_index, true);
    return fs_write(input, index->str, index->len, error) &&
           git_run(&(Git){ dir, (const char **)env, input, NULL }, error, "update-index", "--no-split-index",
                   "-z", "--index-info", NULL) &&
           commit_index(snapshot, &(Git){ .dir = dir, .env = (const char **)env }, error);
}

void snapshot_clear(Snapshot *snapshot)
{
    g_free(snapshot->index);
    g_free(snapshot->head);
    g_free(snapshot->commit);
    g_strfreev(snapshot->env);
}
