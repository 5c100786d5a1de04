#include "client/lib/sources/committed_spec.h"

#include <fcntl.h>

#include "client/lib/cli.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/refs.h"
#include "schema/spec/document.h"
#include "schema/spec/subject.h"
#include "schema/spec/template.h"
#include "schema/util/fs.h"

static char *bind_head(const FollowedSpec *follows, const char *ref)
{
    if (follows->branch && refs_start_at_head(ref))
        return g_strconcat(follows->branch, ref + strlen("HEAD"), NULL);
    return g_strdup(ref);
}

char *followed_spec_ref(const FollowedSpec *follows)
{
    return bind_head(follows, follows->ref);
}

void committed_spec_free(CommittedSpec *committed)
{
    if (!committed)
        return;
    submission_free(committed->submission);
    spec_free(committed->spec);
    g_free(committed->commit);
    temp_dir_free(committed->top);
    g_free(committed->git_dir);
    g_free(committed);
}

static bool find_commit(CommittedSpec *committed, const FollowedSpec *follows, GError **error)
{
    g_autofree char *ref = followed_spec_ref(follows);
    g_autofree char *dir = mirror_find(follows->source, ref, error);
    committed->git_dir =
        dir ? git_read(&(Git){ .dir = dir }, error, "rev-parse", "--absolute-git-dir", NULL) : NULL;
    committed->commit = committed->git_dir ? refs_resolve(dir, ref, error) : NULL;
    return committed->commit != NULL;
}

/* `git archive` would leave out what is marked export-ignore. Git LFS is asked later, for a few files. */
static bool check_out(CommittedSpec *committed, GError **error)
{
    g_autoptr(TempDir) scratch = temp_dir_new(error);
    committed->top = scratch ? temp_dir_new(error) : NULL;
    const char *top = committed->top;
    if (!top)
        return false;
    g_autofree char *git_dir = g_strconcat("GIT_DIR=", committed->git_dir, NULL);
    g_autofree char *work_tree = g_strconcat("GIT_WORK_TREE=", top, NULL);
    g_autofree char *index = g_strconcat("GIT_INDEX_FILE=", scratch, "/index", NULL);
    const Git git = { .dir = top,
                      .env = (const char *[]){ git_dir, work_tree, index, "GIT_LFS_SKIP_SMUDGE=1", NULL } };
    return git_run(&git, error, "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree",
                   committed->commit, NULL) &&
           git_run(&git, error, "checkout-index", "--all", NULL);
}

static bool is_lfs_pointer(const char *path)
{
    static const char start[] = "version https://git-lfs.github.com/spec/";
    char head[sizeof start] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, head, strlen(start)) > 0 && streq(head, start);
}

static bool fetch_lfs(const CommittedSpec *committed, const char *path, GError **error)
{
    g_autoptr(TempDir) scratch = temp_dir_new(error);
    if (!scratch)
        return false;
    g_autofree char *pointer = g_build_filename(scratch, "pointer", NULL);
    const char *source = committed->submission->follows->source;
    /* A mirror has no remote of its own. */
    g_autofree char *remote = g_strconcat("remote.origin.url=", source, NULL);
    const Git git = { committed->git_dir, (const char *[]){ "GIT_LFS_SKIP_SMUDGE=0", NULL }, pointer, path };
    bool fetched = fs_copy(path, pointer, error) &&
                   (spec_source_is_url(source) ? git_run(&git, error, "-c", remote, "lfs", "smudge", NULL)
                                               : git_run(&git, error, "lfs", "smudge", NULL));
    if (!fetched)
        g_prefix_error(error, "%s cannot be had from Git LFS: ", path);
    return fetched;
}

bool committed_spec_provide(const CommittedSpec *committed, const char *path, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail(error, ERROR_INPUT, "there is no file %s", path);
    g_autofree char *top = realpath(committed->top, NULL);
    if (!top || !path_within(real, top))
        return fail(error, ERROR_INPUT, "%s leads out of the repository", path);
    return !is_lfs_pointer(real) || fetch_lfs(committed, real, error);
}

/* Otherwise a commit could send its schedule to a branch or a repository that nobody chose. */
static bool check_subject(const CommittedSpec *committed, GError **error)
{
    const FollowedSpec *follows = committed->submission->follows;
    g_autoptr(GPtrArray) members = spec_sweep_members(committed->spec);
    EACH(const SweepMember, member, members) {
        g_autoptr(Submission) own = spec_member_submission(committed->submission, member);
        g_autoptr(Spec) spec = spec_load(own, error);
        if (!spec)
            return false;
        const Variant *subject = spec_subject(spec);
        if (!subject || !streq(subject->source, follows->source))
            continue;
        g_autofree char *measured = bind_head(follows, subject->ref);
        g_autofree char *followed = followed_spec_ref(follows);
        if (streq(measured, followed))
            return true;
    }
    return fail(error, ERROR_INPUT,
                "%s measures another source or ref than the one that it is read from: add the schedule again "
                "to follow that",
                follows->path);
}

static bool read_spec(CommittedSpec *committed, GError **error)
{
    Submission *submission = committed->submission;
    g_autofree char *path = g_build_filename(committed->top, submission->follows->path, NULL);
    char *text = committed_spec_provide(committed, path, error) ? document_read(path, error) : NULL;
    if (!text)
        return false;
    g_free(submission->spec);
    submission->spec = text;
    set_text(&submission->file, submission->follows->path);
    cli_note_secrets(submission);
    committed->spec = spec_load(submission, error);
    if (!committed->spec)
        return false;
    if (!committed->spec->schedule.cron)
        return fail(error, ERROR_INPUT, "%s has no \"schedule\"", submission->file);
    return check_subject(committed, error);
}

CommittedSpec *committed_spec_open(const Submission *added, const char *name, GError **error)
{
    g_autoptr(CommittedSpec) committed = g_new0(CommittedSpec, 1);
    committed->submission = submission_copy(added);
    set_text(&committed->submission->name, name);
    if (!find_commit(committed, added->follows, error) || !check_out(committed, error)) {
        g_prefix_error(error, "%s cannot be read: ", added->follows->path);
        return NULL;
    }
    if (read_spec(committed, error))
        return g_steal_pointer(&committed);
    committed_spec_explain(committed, error);
    return NULL;
}

void committed_spec_explain(const CommittedSpec *committed, GError **error)
{
    if (!error || !*error)
        return;
    g_autofree char *ref = followed_spec_ref(committed->submission->follows);
    g_autofree char *top = g_strconcat(committed->top, "/", NULL);
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, top, "", 0);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, false);
    g_prefix_error(error, "on %s, at %.10s: ", ref, committed->commit);
}

void committed_spec_redirect(const CommittedSpec *committed, Spec *spec)
{
    const FollowedSpec *follows = committed->submission->follows;
    g_autofree char *followed = followed_spec_ref(follows);
    g_autofree char *path = g_build_filename(committed->top, follows->path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    spec->directory = g_string_chunk_insert(spec->strings, folder);
    EACH(Variant, variant, spec->variants) {
        if (streq(variant->source, follows->source)) {
            g_autofree char *ref = bind_head(follows, variant->ref);
            variant->ref =
                g_string_chunk_insert(spec->strings, streq(ref, followed) ? committed->commit : ref);
        }
        if (variant->workload.local) {
            g_autofree char *written = template_expand(variant->workload.text, spec->vars, NULL);
            g_autofree char *local = g_canonicalize_filename(written, folder);
            variant->workload.local = g_string_chunk_insert(spec->strings, local);
        }
    }
}
