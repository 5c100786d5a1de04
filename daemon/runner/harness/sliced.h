/* A suite whose program can list its cases, and run any of them for as long as it is told. A *slice* is one
 * such run of a case on a variant. */
#pragma once

#include "daemon/runner/harness/turn.h"
#include "daemon/runner/workloads/dialect.h"

/* The least that can be run by itself: a case, or several that no flag tells apart. */
typedef struct {
    guint position;
    GPtrArray *ids;                       /* Case, as the job names them, of all variants */
    GPtrArray *cases;                     /* CaseResult, borrowed; known after the survey */
    GPtrArray *listed[SPEC_MAX_VARIANTS]; /* ListedCase, borrowed; NULL on a variant that lacks it */
    bool has_own_length, is_by_wall;      /* as for a ListedCase */
    bool is_solo;                         /* on every variant it was seen to keep to one thread */
    int64_t length_ns;                    /* of its next slice */
    double setup_ns; /* what a slice costs besides that and start-up; negative if unknown */
    double round_ns; /* its share of the time of its latest slices */
} Piece;

typedef struct {
    Listing *listing;   /* NULL if the variant has none */
    GHashTable *ids;    /* by the program's own name for a case, the Case of a piece's */
    int64_t idle_waits; /* the fewest that one of its runs has had, which are those of starting and ending */
    guint kept;         /* how many runs' files have been kept */
} SlicedVariant;

typedef struct {
    Suite *suite;
    const Dialect *dialect;
    Watch *watch;
    Journal *outputs;
    GPtrArray *pieces;
    SlicedVariant variants[SPEC_MAX_VARIANTS];
    int64_t long_ns;    /* the survey's slices */
    int64_t listing_ns; /* the quickest run that listed cases; 0 before there is one */
    struct {
        int64_t cpu_ns, length_ns;
        guint among;
    } quickest;         /* of the runs of one piece */
    double workload_ns; /* of all runs, for the caller to take */
} SlicedSuite;

/* Sets `*dialect` to that of the suite's program, or to NULL if it is a plain harness. */
bool sliced_find_dialect(const Suite *suite, const PlacedVariant *placed, const Dialect **dialect,
                         GError **error);

/* `watch` and `outputs` are for running slices, and may be NULL otherwise. */
SlicedSuite *sliced_new(Suite *suite, const Dialect *dialect, Watch *watch, Journal *outputs);
void sliced_free(SlicedSuite *sliced);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlicedSuite, sliced_free)

/* Asks every variant for its cases, and makes pieces of those that the job selects. A program's failure
 * becomes its variant's `problem`. */
bool sliced_list(SlicedSuite *sliced, GError **error);
/* A script that runs only the case of that name, for a variant outside a job's rounds. */
char *sliced_script_for_case(SlicedSuite *sliced, const PlacedVariant *placed, const char *name,
                             int64_t length_ns, GError **error);

char *sliced_results_path(const SlicedSuite *sliced);
/* `listed` are ListedCases of that variant. */
char *sliced_script(const SlicedSuite *sliced, const PlacedVariant *placed, const GPtrArray *listed,
                    int64_t length_ns);
/* What a process costs before and after its cases. */
int64_t sliced_startup_ns(const SlicedSuite *sliced);
double sliced_next_round_ns(const SlicedSuite *sliced);

static inline bool piece_is_on(const Piece *piece, const PlacedVariant *placed)
{
    return piece->listed[placed->position] != NULL;
}
