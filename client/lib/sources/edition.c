#include "client/lib/sources/edition.h"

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

char *edition_ref(const FollowedSpec *follows)
{
    return bind_head(follows, follows->ref);
}

void edition_free(Edition *edition)
{
    if (!edition)
        return;
    submission_free(edition->submission);
    spec_free(edition->spec);
    g_free(edition->commit);
    temp_dir_free(edition->top);
    g_free(edition->git_dir);
    g_free(edition);
}

static bool find_commit(Edition *edition, const FollowedSpec *follows, GError **error)
{
    g_autofree char *ref = edition_ref(follows);
    g_autofree char *dir = mirror_find(follows->source, ref, error);
    edition->git_dir =
        dir ? git_read(&(Git){ .dir = dir }, error, "rev-parse", "--absolute-git-dir", NULL) : NULL;
    edition->commit = edition->git_dir ? refs_resolve(dir, ref, error) : NULL;
    return edition->commit != NULL;
}

/* `git archive` would leave out what is marked export-ignore. Git LFS is asked later, for a few files. */
static bool check_out(Edition *edition, GError **error)
{
    g_autoptr(TempDir) scratch = temp_dir_new(error);
    edition->top = scratch ? temp_dir_new(error) : NULL;
    const char *top = edition->top;
    if (!top)
        return false;
    g_autofree char *git_dir = g_strconcat("GIT_DIR=", edition->git_dir, NULL);
    g_autofree char *work_tree = g_strconcat("GIT_WORK_TREE=", top, NULL);
    g_autofree char *index = g_strconcat("GIT_INDEX_FILE=", scratch, "/index", NULL);
    const Git git = { .dir = top,
                      .env = (const char *[]){ git_dir, work_tree, index, "GIT_LFS_SKIP_SMUDGE=1", NULL } };
    return git_run(&git, error, "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree",
                   edition->commit, NULL) &&
           git_run(&git, error, "checkout-index", "--all", NULL);
}

static bool is_lfs_pointer(const char *path)
{
    static const char start[] = "version https://git-lfs.github.com/spec/";
    char head[sizeof start] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, head, strlen(start)) > 0 && streq(head, start);
}

static bool fetch_lfs(const Edition *edition, const char *path, GError **error)
{
    g_autoptr(TempDir) scratch = temp_dir_new(error);
    if (!scratch)
        return false;
    g_autofree char *pointer = g_build_filename(scratch, "pointer", NULL);
    const char *source = edition->submission->follows->source;
    /* A mirror has no remote of its own. */
    g_autofree char *remote = g_strconcat("remote.origin.url=", source, NULL);
    const Git git = { edition->git_dir, (const char *[]){ "GIT_LFS_SKIP_SMUDGE=0", NULL }, pointer, path };
    bool fetched = fs_copy(path, pointer, error) &&
                   (spec_source_is_url(source) ? git_run(&git, error, "-c", remote, "lfs", "smudge", NULL)
                                               : git_run(&git, error, "lfs", "smudge", NULL));
    if (!fetched)
        g_prefix_error(error, "%s cannot be had from Git LFS: ", path);
    return fetched;
}

bool edition_provide(const Edition *edition, const char *path, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail(error, ERROR_INPUT, "there is no file %s", path);
    g_autofree char *top = realpath(edition->top, NULL);
    if (!top || !path_within(real, top))
        return fail(error, ERROR_INPUT, "%s leads out of the repository", path);
    return !is_lfs_pointer(real) || fetch_lfs(edition, real, error);
}

/* Otherwise a commit could send its schedule to a branch or a repository that nobody chose. */
static bool check_subject(const Edition *edition, GError **error)
{
    const FollowedSpec *follows = edition->submission->follows;
    g_autoptr(GPtrArray) members = spec_sweep_members(edition->spec);
    EACH(const SweepMember, member, members) {
        g_autoptr(Submission) own = spec_member_submission(edition->submission, member);
        g_autoptr(Spec) spec = spec_load(own, error);
        if (!spec)
            return false;
        const Variant *subject = spec_subject(spec);
        if (!subject || !streq(subject->source, follows->source))
            continue;
        g_autofree char *measured = bind_head(follows, subject->ref);
        g_autofree char *followed = edition_ref(follows);
        if (streq(measured, followed))
            return true;
    }
    return fail(error, ERROR_INPUT,
                "%s measures another source or ref than the one that it is read from: add the schedule again "
                "to follow that",
                follows->path);
}

static bool read_spec(Edition *edition, GError **error)
{
    Submission *submission = edition->submission;
    g_autofree char *path = g_build_filename(edition->top, submission->follows->path, NULL);
    char *text = edition_provide(edition, path, error) ? document_read(path, error) : NULL;
    if (!text)
        return false;
    g_free(submission->spec);
    submission->spec = text;
    set_text(&submission->file, submission->follows->path);
    cli_note_secrets(submission);
    edition->spec = spec_load(submission, error);
    if (!edition->spec)
        return false;
    if (!edition->spec->schedule.cron)
        return fail(error, ERROR_INPUT, "%s has no \"schedule\"", submission->file);
    return check_subject(edition, error);
}

Edition *edition_open(const Submission *added, const char *name, GError **error)
{
    g_autoptr(Edition) edition = g_new0(Edition, 1);
    edition->submission = submission_copy(added);
    set_text(&edition->submission->name, name);
    if (!find_commit(edition, added->follows, error) || !check_out(edition, error)) {
        g_prefix_error(error, "%s cannot be read: ", added->follows->path);
        return NULL;
    }
    if (read_spec(edition, error))
        return g_steal_pointer(&edition);
    edition_explain(edition, error);
    return NULL;
}

void edition_explain(const Edition *edition, GError **error)
{
    if (!error || !*error)
        return;
    g_autofree char *ref = edition_ref(edition->submission->follows);
    g_autofree char *top = g_strconcat(edition->top, "/", NULL);
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, top, "", 0);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, false);
    g_prefix_error(error, "on %s, at %.10s: ", ref, edition->commit);
}

void edition_redirect(const Edition *edition, Spec *spec)
{
    const FollowedSpec *follows = edition->submission->follows;
    g_autofree char *followed = edition_ref(follows);
    g_autofree char *path = g_build_filename(edition->top, follows->path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    spec->directory = g_string_chunk_insert(spec->strings, folder);
    EACH(Variant, variant, spec->variants) {
        if (streq(variant->source, follows->source)) {
            g_autofree char *ref = bind_head(follows, variant->ref);
            variant->ref = g_string_chunk_insert(spec->strings, streq(ref, followed) ? edition->commit : ref);
        }
        if (variant->workload.local) {
            g_autofree char *written = template_expand(variant->workload.text, spec->vars, NULL);
            g_autofree char *local = g_canonicalize_filename(written, folder);
            variant->workload.local = g_string_chunk_insert(spec->strings, local);
        }
    }
}
