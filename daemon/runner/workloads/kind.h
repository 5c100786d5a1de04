/* The kinds of workload. Each is a file in this folder and a line in kind.c's list, and the rest of the
 * runner asks only for its traits. */
#pragma once

#include "daemon/runner/job/environment.h"

typedef struct {
    GStrvBuilder *argv;
    GStrv env;
    const char *pass;   /* the name of its Purpose */
    char *library;      /* the path of a library that the process is to load, or NULL */
    char *library_copy; /* a private copy to load in its place, which launch_clear() removes; or NULL */
    bool is_debugged;   /* see Purpose */
    GPtrArray *cases;   /* the names of the only cases that it will open, if those are known; or NULL */
} Launch;

typedef struct {
    bool whole_process;    /* each call is a program of the user's, which nothing of ours is loaded into */
    bool times_itself;     /* that program has no worker, and writes a result file */
    bool survives_errors;  /* a worker whose case has erred can take another */
    bool has_lazy_results; /* a result may put off its work until it is read */
    bool ignores_results;  /* the tool that it was written for never looks at what a call returns */
    bool seeds_hashes;     /* it may run Python, so it gets PYTHONHASHSEED */
    bool links_libraries;  /* what its worker has loaded was linked to it, and not imported */
    bool uses_python;      /* its build is taken to run python3, whatever the command says */
    bool names_cases;      /* a listed case comes with its whole name, to which its axes add nothing */
    bool tears_down;       /* its worker has fixtures to undo once its channel ends, and gets time for that */
    int disguises;         /* how many sets of other values the `mislead` request can give its inputs */
    const char *digest_fact; /* the environment's name for the digest of its file; NULL if it has no file */

    /* Called once for a variant, before its first launch. It may be NULL. */
    bool (*prepare)(PlacedVariant *placed, GError **error);
    /* Adds the arguments of the process that serves the variant. */
    bool (*launch)(const PlacedVariant *placed, Launch *launch, GError **error);
} WorkloadKind;

/* NULL if the job has no workload, and only a check. */
const WorkloadKind *workload_kind(const PlacedVariant *placed);
/* Whether the variant's workers hold a context on the GPU, and time their calls there. */
bool workload_has_context(const PlacedVariant *placed);
/* For a kind that has a file. */
char *workload_path(const PlacedVariant *placed);
