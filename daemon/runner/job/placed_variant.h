/* A variant: one variant, with the folders and the environment that it gets on this host. */
#pragma once

#include "schema/spec/pin.h"

typedef struct Attempt Attempt;

typedef struct {
    const Attempt *attempt;
    const Variant *variant;
    guint position;
    Pin *pin;
    char *cache_entry;  /* its folder in the build cache; the rest are NULL until variant_place() */
    char *work_dir;     /* the cache entry, or this job's copy of it */
    char *checkout_dir; /* the top of its tree; NULL without sources */
    char *source_dir;   /* the folder of that which the spec names */
    char *files_dir;
    char *cache_dir;
    char *interpreter;          /* set for Python workloads when measuring starts */
    char *device;               /* its model, from then on too */
    int cache_entry_fd, own_fd; /* say that the cache entry is in use, and that this job runs in it; or -1 */
    int footprint_fd;
    json_t *mapped_files; /* mappings_read() of its worker, after verifying */
    json_t *originals;    /* likewise, the libraries that its workers get copies of */
    json_t *unmeasured;   /* why it has none of certain metrics, whatever the case */
    json_t *tracing;      /* the `cupti` that its traces name, and the outcome of its `self_check` */
    bool check_failed;
    json_t *coverable, *covered; /* for each group, a set of names */
} PlacedVariant;

PlacedVariant *placed_variant_new(const Attempt *attempt, guint position, GError **error);
void placed_variant_free(PlacedVariant *placed);

void variant_place(PlacedVariant *placed, const char *cache_entry);
void variant_unplace(PlacedVariant *placed);
/* Moves its checkout, files and cache to a copy of the cache entry. */
void variant_work_in(PlacedVariant *placed, const char *root);
/* Where commands start. */
const char *variant_start_dir(const PlacedVariant *placed);
/* Whether the job's gate depends on this variant. */
bool variant_is_gated(const PlacedVariant *placed);
bool variant_is_command(const PlacedVariant *placed);
/* Whether its workers hold a context on the GPU, and time their calls there. */
bool variant_has_context(const PlacedVariant *placed);

/* A template with the spec's and the built-in variables replaced. Before variant_place(), folders stay
 * symbolic.
 */
char *variant_expand(const PlacedVariant *placed, const char *template);
/* A template that names a file, as an absolute path. */
char *variant_expand_path(const PlacedVariant *placed, const char *template);

/* The variant's own `env`, expanded. */
json_t *variant_own_env(const PlacedVariant *placed);
/* The variables that the build gets because its command names them. */
json_t *variant_build_variables(const PlacedVariant *placed);
GStrv variant_build_environment(const PlacedVariant *placed);
/* Whether the variable names a JIT cache, for which each variant gets a folder whatever the daemon's says. */
bool variant_has_own_cache(const char *variable);
/* For the check and the workload. */
GStrv variant_environment(const PlacedVariant *placed);
