#include "client/lib/adoption.h"

#include "client/lib/cli.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/refs.h"
#include "schema/spec/subject.h"

/* From the top of its repository; or NULL. */
static char *find_tracked(const Git *checkout, const char *path)
{
    if (streq(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GPtrArray) found =
        git_list(checkout, NULL, "--literal-pathspecs", "ls-files", "-z", "--full-name", "--", name, NULL);
    return found && found->len ? g_strdup(found->pdata[0]) : NULL;
}

/* One repository has many URLs, so it is known by its first commits. */
static bool is_clone(const Git *checkout, const Git *source)
{
    g_autofree char *listing = git_read(checkout, NULL, "rev-list", "--max-parents=0", "HEAD", "--", NULL);
    g_auto(GStrv) roots = g_strsplit(listing ? listing : "", "\n", -1);
    for (char **root = roots; *root; root++)
        if (git_run(source, NULL, "cat-file", "-e", *root, NULL))
            return true;
    return false;
}

/* In a work tree, HEAD is whatever somebody last checked out. */
static bool name_branch(FollowedSpec *follows, const Git *source, GError **why)
{
    g_autofree char *is_bare = git_read(source, NULL, "rev-parse", "--is-bare-repository", NULL);
    if (!refs_start_at_head(follows->ref) || streq(is_bare, "true"))
        return true;
    follows->branch = git_read(source, NULL, "symbolic-ref", "--quiet", "--short", "HEAD", NULL);
    return follows->branch || fail(why, ERROR_INPUT, "it measures HEAD, which is on no branch");
}

static FollowedSpec *locate(const Spec *spec, const char *path, GError **why)
{
    const Git checkout = { .dir = spec->directory };
    const Variant *subject = spec_subject(spec);
    g_autoptr(FollowedSpec) follows = followed_spec_new();
    follows->path = find_tracked(&checkout, path);
    if (!follows->path || !g_utf8_validate(follows->path, -1, NULL))
        return fail_null(why, ERROR_INPUT, "git does not track the spec");
    if (!subject || subject->path)
        return fail_null(why, ERROR_INPUT, "it measures no ref of a repository");
    follows->source = g_strdup(subject->source);
    follows->ref = g_strdup(subject->ref);
    g_autofree char *dir = mirror_find(follows->source, follows->ref, why);
    if (!dir)
        return NULL;
    const Git source = { .dir = dir };
    if (!is_clone(&checkout, &source))
        return fail_null(why, ERROR_INPUT, "the spec is in another repository than the one that it measures");
    return name_branch(follows, &source, why) ? g_steal_pointer(&follows) : NULL;
}

/* The first of the user's files that the commit lacks, or has otherwise; or NULL. */
static char *find_difference(const Spec *spec, const Upload *upload)
{
    g_autoptr(GHashTable) files = upload_find_files(spec, NULL);
    if (!files)
        return NULL;
    g_autoptr(GPtrArray) own = upload_hash_files(files);
    g_autoptr(GPtrArray) pushed = upload_hash_files(upload->files);
    EACH(const Pair, file, own)
        if (!streq(file->text, pairs_get(pushed, file->name)))
            return g_strdup(file->name);
    return NULL;
}

CommittedSpec *adoption_try(Link *link, const Submission *submission, const Spec *spec, const char *path,
                            Upload **upload, GError **why)
{
    g_autoptr(Submission) following = submission_copy(submission);
    following->follows = locate(spec, path, why);
    g_autoptr(CommittedSpec) committed =
        following->follows ? committed_spec_open(following, spec->name, why) : NULL;
    *upload = committed ? upload_pack_committed(link, committed, NULL, why) : NULL;
    if (!*upload)
        return NULL;
    g_autofree char *differing = streq(submission->spec, committed->submission->spec)
                                     ? find_difference(spec, *upload)
                                     : g_strdup(path);
    g_autofree char *ref = followed_spec_ref(following->follows);
    if (differing)
        cli_say("warning: your %s is not as %s has it, and runs use only what is there\n"
                "hint: commit and push your changes, or keep a copy instead: matrixctl schedule add - <SPEC, "
                "in its folder",
                differing, ref);
    return g_steal_pointer(&committed);
}
