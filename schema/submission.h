/* A submission carries a spec's text, the command line's overrides, and what its refs stood for. It is what
 * gets stored, and every program parses the spec afresh, so they cannot disagree. docs/protocol.md describes
 * the members that others may send. */
#pragma once

#include "schema/gpu.h"

/* A lineage's pack is named by a blob in it, the manifest, whose lines are:
 *
 *     commit COMMIT        that it goes with
 *     abbrev LENGTH        of a short hash
 *     shallow COMMIT       one whose parents are left out
 *     tag OBJECT REF
 *
 * A snapshot has its head's lineage, and then one with these in place of the last three:
 *
 *     head COMMIT
 *     index TREE           what was staged */
typedef enum {
    PACK_COMMIT,  /* a commit and its files */
    PACK_LINEAGE, /* its ancestors and their tags */
    PACK_OVERLAY, /* one commit, of files to put on top of the checkout */
} PackKind;
static const char *const pack_kind_names[] = { "commit", "lineage", "overlay", NULL };

/* A part of one repository's checkout. Its objects are in the job's sources/COMMIT.pack. */
#define PINNED_TREE(X)                                                                                       \
    X(TEXT, path)   /* "" for the top, or a submodule's path */                                              \
    X(TEXT, commit) /* the pack's name */                                                                    \
    X(WORD, kind, PackKind, pack_kind_names, PACK_COMMIT, .key = "holds", .sparse = true)
DECLARE_RECORD(PinnedTree, pinned_tree, PINNED_TREE)

/* The files that a checkout has as the candidate has them. */
#define PINNED_SUITE(X)                                                                                      \
    X(TEXTS, paths) /* of files and folders, from the checkout's top */                                      \
    X(TEXT, digest, .required = true)                                                                        \
    X(TEXT, settings, .sparse = true) /* a digest of what it has of files that stay the variant's own */     \
    X(INT, edits)                     /* how many files were added, changed or removed for that */           \
    X(TEXT, first_edit, .sparse = true)                                                                      \
    X(TEXTS, modules, .sparse = true) /* the Python files among those, unless all of them were added */
DECLARE_RECORD(PinnedSuite, pinned_suite, PINNED_SUITE)

/* What a variant's ref or path stood for when the job was submitted. */
#define PIN(X)                                                                                               \
    X(TEXT, variant)                                                                                         \
    X(TEXT, revision)               /* the user's commit; NULL for a tree outside git */                     \
    X(BOOL, dirty)                  /* the tree differs from `revision` */                                   \
    X(TEXT, prefix, .sparse = true) /* the folder of the checkout that the spec named; often "" */           \
    X(TEXT, parent, .sparse = true) /* of `revision`, if known */                                            \
    X(INT, ordinal, .sparse = true) /* its date, moved past those of its ancestors; 0 if not known */        \
    X(TEXT, origin, .sparse = true) /* the submitter's own checkout, if there is one */                      \
    X(LIST, trees, pinned_tree, .sparse = true) /* in the order of checking out; none in place */            \
    X(RECORD, suite, PinnedSuite, pinned_suite, .sparse = true)                                              \
    X(TEXTS, accept, .sparse = true) /* the globs of its commits' trailers */
DECLARE_RECORD(Pin, pin, PIN)

#define AXIS_OVERRIDE(X) X(TEXT, name) X(TEXTS, values)
DECLARE_RECORD(AxisOverride, axis_override, AXIS_OVERRIDE)

/* The commit that one job of a backfill measures. `suite` is the ref whose suite it runs; without it, that is
 * the working tree's. */
#define PAST_COMMIT(X) X(TEXT, revision, .required = true) X(TEXT, suite, .sparse = true)
DECLARE_RECORD(PastCommit, past_commit, PAST_COMMIT)

/* One job of a sweep, or of a backfill. */
#define SWEEP_MEMBER(X)                                                                                      \
    X(PAIRS, point) X(MAP, pins, pin, .sparse = true) X(RECORD, past, PastCommit, past_commit, .sparse = true)
DECLARE_RECORD(SweepMember, sweep_member, SWEEP_MEMBER)

/* The two commits that a step of a bisection compares, each as `variant` is built. `suite` is the commit
 * whose suite all steps run; without it, that is the working tree's. */
#define COMMIT_PAIR(X)                                                                                       \
    X(TEXT, good)                                                                                            \
    X(TEXT, bad)                                                                                             \
    X(TEXT, variant, .sparse = true)                                                                         \
    X(TEXT, suite, .sparse = true)                                                                           \
    X(BOOL, speed_up, .sparse = true) /* that is what is sought, so neither is called bad */
DECLARE_RECORD(CommitPair, commit_pair, COMMIT_PAIR)

/* Where each run of a schedule reads its spec. */
#define FOLLOWED_SPEC(X)                                                                                     \
    X(TEXT, source, .required = true)                                                                        \
    X(TEXT, ref, .required = true)                                                                           \
    X(TEXT, branch, .sparse = true) /* that HEAD stands for, in a repository with a work tree */             \
    X(TEXT, path, .required = true) /* from the repository's top */
DECLARE_RECORD(FollowedSpec, followed_spec, FOLLOWED_SPEC)

/* The CPUs and soft limits of `ab`'s caller. A limit of -1 is none. */
#define CALLER(X) X(INTS, cpus) X(MAYBE_INT, stack_bytes) X(MAYBE_INT, open_files)
DECLARE_RECORD(Caller, caller, CALLER)

#define SUBMISSION(X)                                                                                        \
    X(TEXT, spec, .required = true)                                                                          \
    X(TEXT, file, .sparse = true)                                                                            \
    X(TEXT, directory, .sparse = true)                                                                       \
    X(TEXT, name, .sparse = true)                                                                            \
    X(PAIRS, set, .sparse = true)                                                                            \
    X(MAP, axes, axis_override, .sparse = true)                                                              \
    X(TEXTS, cases, .sparse = true)                                                                          \
    X(TEXTS, accept, .sparse = true)                                                                         \
    X(MAYBE_INT, priority, .sparse = true)                                                                   \
    X(MAYBE_INT, rounds, .sparse = true)                                                                     \
    X(MAYBE_INT, seed, .sparse = true)                                                                       \
    X(BOOL, verdicts_only, .sparse = true)                                                                   \
    X(PAIRS, environment, .nullable = true)                                                                  \
    X(RECORD, process, Caller, caller, .sparse = true)                                                       \
    X(MAP, pins, pin, .sparse = true)                                                                        \
    X(LIST, members, sweep_member, .sparse = true) /* of a sweep */                                          \
    X(PAIRS, point, .sparse = true)                /* of one of its members */                               \
    X(RECORD, pair, CommitPair, commit_pair, .sparse = true)                                                 \
    X(BOOL, backfill, .sparse = true) /* its members are listed, unless it is one of them, */                \
    X(RECORD, past, PastCommit, past_commit, .sparse = true) /* and has this */                              \
    X(RECORD, follows, FollowedSpec, followed_spec, .sparse = true)                                          \
    X(ID, like, .sparse = true) /* the job whose files to use; never stored */                               \
    X(ID, rerun_of, .sparse = true)                                                                          \
    X(ID, run, .sparse = true) /* of a schedule */                                                           \
    X(TEXT, fingerprint, .sparse = true)                                                                     \
    X(INT, added, .sparse = true) /* when its schedule was */                                                \
    X(RECORD, gpus, GpuChoice, gpu_choice, .sparse = true)                                                   \
    X(BOOL, without_gpu, .sparse = true) /* `device: auto` found none */                                     \
    X(BOOL, withheld, .sparse = true)    /* its secrets are masked, so it cannot be run */
DECLARE_RECORD(Submission, submission, SUBMISSION)
