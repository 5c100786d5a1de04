/* One of the spec's variants, with the folders that it gets on this host. */
#pragma once

#include "daemon/runner/job/identity.h"
#include "daemon/runner/job/suite_index.h"
#include "daemon/runner/process/launcher.h"
#include "schema/spec/pin.h"

typedef struct Attempt Attempt;

/* A file that a process runs code from. One that is gone, or is private to a container, has no other stamp.
 */
#define MAPPING(X)                                                                                           \
    X(TEXT, path) X(BOOL, is_gone) X(BOOL, is_private) X(INT, inode) X(INT, size_bytes) X(INT, written_ns)
DECLARE_RECORD(Mapping, mapping, MAPPING)

/* Whether it has loaded a compiler whose builds are counted. A worker that broke can no longer be asked. */
typedef enum { COMPILERS_NONE, COMPILERS_UNKNOWN, COMPILERS_LOADED } Compilers;

typedef struct {
    const Attempt *attempt; /* which makes and frees it */
    const Variant *variant;
    guint position;
    Pin *pin;
    bool gated;         /* the job's gate depends on it */
    char *cache_entry;  /* its folder in the build cache; this and the next five wait for variant_place() */
    char *work_dir;     /* the cache entry, or this job's copy of it */
    char *checkout_dir; /* the top of its tree; NULL without sources */
    char *source_dir;   /* the folder of that which the spec names */
    char *files_dir;
    char *cache_dir;
    Launcher *launcher;      /* NULL if it has none; this and the next two wait for launchers_open() */
    GPtrArray *layers;       /* Hashed: the launcher's image and its overlays; NULL if none is known */
    char *image_sha256;      /* of them all */
    char *interpreter;       /* set for Python workloads when measuring starts */
    char *device;            /* its model, from then on too */
    WorkloadDigests digests; /* likewise */
    SuiteIndex *suite_index; /* likewise, for a Python suite in its checkout */
    int use_fd, own_fd;      /* say that the cache entry is in use, and that this job runs in it; or -1 */
    int footprint_fd;
    GPtrArray *mappings;  /* what its workers had loaded when it was verified */
    GPtrArray *originals; /* likewise, the libraries that its workers get copies of */
    Compilers compilers;  /* likewise */
    bool check_failed;
} PlacedVariant;

void variant_place(PlacedVariant *placed, const char *cache_entry);
void variant_unplace(PlacedVariant *placed);
/* Moves its checkout, files and cache to a copy of the cache entry. */
void variant_work_in(PlacedVariant *placed, const char *root);

/* Where commands start. */
static inline const char *variant_start_dir(const PlacedVariant *placed)
{
    return placed->source_dir ? placed->source_dir : placed->files_dir;
}

/* Whether it is a harness with targets, which are added to its cache entry one by one. */
static inline bool variant_has_targets(const PlacedVariant *placed)
{
    return placed->variant->workload.list != NULL;
}
