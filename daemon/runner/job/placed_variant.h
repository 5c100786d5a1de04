/* A side: one variant, with the folders and the environment that it gets on this host. */
#pragma once

#include "schema/spec/pin.h"

typedef struct Run Run;

typedef struct {
    const Run *run;
    const Variant *variant;
    guint position;
    Pin *pin;
    char *slot;         /* its folder in the build cache; the rest are NULL until side_place() */
    char *work_dir;     /* the slot, or this job's copy of it */
    char *checkout_dir; /* the top of its tree; NULL without sources */
    char *source_dir;   /* the folder of that which the spec names */
    char *files_dir;
    char *cache_dir;
    char *interpreter;   /* set for Python workloads when measuring starts */
    char *device;        /* its model, from then on too */
    int slot_fd, own_fd; /* say that the slot is in use, and that this job runs in it; or -1 */
    int footprint_fd;
    json_t *mapped_files; /* mappings_read() of its worker, after verifying */
    json_t *originals;    /* likewise, the libraries that its workers get copies of */
    json_t *unmeasured;   /* why it has none of certain metrics, whatever the case */
    json_t *tracing;      /* the `cupti` that its traces name, and the outcome of its `self_check` */
    bool check_failed;
    json_t *coverable, *covered; /* for each group, a set of names */
} Side;

Side *side_new(const Run *run, guint position, GError **error);
void side_free(Side *side);

void side_place(Side *side, const char *slot);
void side_unplace(Side *side);
/* Moves its checkout, files and cache to a copy of the slot. */
void side_work_in(Side *side, const char *root);
/* Where commands start. */
const char *side_start_dir(const Side *side);
/* Whether the job's gate depends on this side. */
bool side_is_gated(const Side *side);
bool side_is_command(const Side *side);
/* Whether its workers hold a context on the GPU, and time their calls there. */
bool side_has_context(const Side *side);

/* A template with the spec's and the built-in variables replaced. Before side_place(), folders stay symbolic.
 */
char *side_expand(const Side *side, const char *template);
/* A template that names a file, as an absolute path. */
char *side_expand_path(const Side *side, const char *template);

/* The variant's own `env`, expanded. */
json_t *side_own_env(const Side *side);
/* The variables that the build gets because its command names them. */
json_t *side_build_variables(const Side *side);
GStrv side_build_environment(const Side *side);
/* Whether the variable names a JIT cache, for which each side gets a folder whatever the daemon's says. */
bool side_has_own_cache(const char *variable);
/* For the check and the workload. */
GStrv side_environment(const Side *side);
