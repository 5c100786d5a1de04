/* How one benchmark library's programs are told, through its own flags, to list their cases and to run some
 * of them for a while. */
#pragma once

#include "daemon/runner/workloads/kind.h"
#include "schema/spec/cases.h"

/* Regular expressions for what a shell command has quoted or escaped, and for one of its words. */
#define SHELL_QUOTED "'[^']*+'|\"(?:\\\\.|[^\"\\\\])*+\"|\\\\."
#define SHELL_WORD "(?:" SHELL_QUOTED "|[^'\"\\\\\\s;&|<>()#`])++"

/* In place of a slice's length: one iteration, or as long as the program runs by itself. */
enum { LENGTH_ONCE = 0, LENGTH_OWN = -1 };

typedef struct {
    Case *id;            /* as a result file names it, but without the #2 of a repeated name */
    char *key;           /* cases with one key cannot be run apart */
    GStrv words;         /* what selects it */
    bool has_own_length; /* which no flag changes */
    bool is_by_wall;     /* its cpu_time cannot stand for its time */
    int64_t least_ns;    /* a shorter slice would not hold the samples that it asks for */
} ListedCase;

typedef struct {
    GPtrArray *cases;
    bool is_indivisible; /* the program makes its own selection, whatever the flags say */
    bool has_own_length; /* the user's flags say how long cases run */
    int syntax;          /* which of the library's releases it is like */
    char *crash;         /* how a listing that runs the cases failed; it may then have none. Or NULL. */
} Listing;

/* One variant's program, to be asked for its cases. */
typedef struct Inquiry Inquiry;
struct Inquiry {
    const char *command;
    const char *settings; /* that, the job's variables and the variant's `env`, to be searched for flags */
    const char *results_path; /* in a folder that each run finds empty */
    /* Runs a script, and sets `*printed` even if that fails: to its standard output, which with `is_trial`
     * is followed by its standard error, and that is then not logged. The program's own failure is a
     * CASE_ERROR. */
    bool (*run)(const Inquiry *inquiry, const char *script, bool is_trial, char **printed, GError **error);
    void *data;
};

typedef struct {
    const char *command, *results_path;
    const Listing *listing;
    const GPtrArray *cases; /* ListedCase */
    int64_t length_ns;      /* of each of them */
} SliceRequest;

typedef struct {
    /* The shortest slice, the survey's, and one like the library's default. */
    int64_t short_ns, long_ns, full_ns;
    bool writes_nothing_for_no_match; /* an empty result file says that there is no such case */
    bool crashes_on_lone_skip;        /* unless another case of the same benchmark runs too */
    bool is_profiled_once;            /* its way of timing does not work under a debugger or a profiler */

    Listing *(*list)(const Inquiry *inquiry, GError **error);
    char *(*script)(const SliceRequest *slice);
} Dialect;

extern const Dialect google_dialect, nvbench_dialect;

/* Takes `id` and `words`. */
ListedCase *listing_add(Listing *listing, Case *id, const char *key, GStrv words);
Listing *listing_new(void);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* The command without blanks or a "$@" at its end. */
char *dialect_trim(const char *command);
/* The command with those arguments: where it has "$@", or else at its end. Empties the builder. */
char *dialect_add_arguments(const char *command, GStrvBuilder *arguments);
/* Seconds, in any locale. */
char *dialect_seconds(int64_t length_ns);
/* Fails for a program that has not written the results' file. Takes `problem`, which may be NULL. */
void dialect_fail_unheeded(GError *problem, const char *library, GError **error);
