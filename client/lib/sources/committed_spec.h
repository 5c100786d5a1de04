/* A followed spec as one commit has it, with the files beside it. Nothing of a working tree is read.
 *
 * The submission keeps its `directory`, so `source`, `python` and `data` mean what they did when it was
 * added. Only the files that travel with the job come from the commit. */
#pragma once

#include "schema/spec/spec.h"
#include "schema/submission.h"

typedef struct {
    Submission *submission; /* the one that was added, with this commit's text and under the same name */
    Spec *spec;
    char *commit;
    char *top; /* a temporary folder with the commit's files */
    char *git_dir;
} CommittedSpec;

/* `added` has `follows`, and `name` is its schedule's. Reads the commit that the ref now names. */
CommittedSpec *committed_spec_open(const Submission *added, const char *name, GError **error);
void committed_spec_free(CommittedSpec *committed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommittedSpec, committed_spec_free)

/* Makes a spec that was loaded from `submission` take its files from `top`, and measure that very commit. */
void committed_spec_redirect(const CommittedSpec *committed, Spec *spec);
/* Makes ready a file that is to travel, and refuses one that is not the commit's own. */
bool committed_spec_provide(const CommittedSpec *committed, const char *path, GError **error);
/* Rewrites an error so that it names the commit and not `top`. */
void committed_spec_explain(const CommittedSpec *committed, GError **error);

/* The ref that is read, with its branch in place of HEAD. */
char *followed_spec_ref(const FollowedSpec *follows);
