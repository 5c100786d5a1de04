/* The one model that other tools' result files are read into. docs/importing.md says what each format
 * becomes.
 *
 * All text in the model is valid UTF-8, and belongs to the file that it came from. */
#pragma once

#include "schema/metrics.h"
#include "schema/spec/cases.h"

/* The domain of the error for a file that has nothing to read in it. */
#define EMPTY_FILE_ERROR g_quark_from_static_string("matrix-empty-file")
/* That for a file that only describes the result files around it. */
#define COMPANION_FILE_ERROR g_quark_from_static_string("matrix-companion-file")

typedef struct {
    Case *id; /* its name is unique in the run: a repeated one gains #2, #3 and so on */
    /* PARITY_UNCHECKED, unless the file says more. Only such a case, or one that passed, has figures. */
    Parity parity;
    const char *detail;  /* or NULL */
    GArray *figures;     /* Figure; the main time is positive or NaN, never zero */
    GArray *samples_ns;  /* double: the main time's samples, or NULL. They come from one process. */
    const char *metric;  /* what the case is about, where that is not the main time; or NULL */
    const char *version; /* of its benchmark's code, or NULL. Each version has series of its own. */
    const char *edition; /* see schema/series.h; or NULL */
} ResultCase;

/* What was measured of one variant on one device. What the file does not say is NULL or 0. */
typedef struct {
    guint job; /* runs with the same number were made together, and are adjacent */
    const char *name, *variant, *device, *revision, *method;
    bool dirty;
    int64_t time;            /* seconds since 1970 */
    bool is_dated_by_commit; /* `time` is the revision's, and not that of the measuring */
    json_t *environment;
    GPtrArray *cases; /* ResultCase */
} ResultRun;

typedef struct {
    const char *format; /* "nvbench", "google-benchmark", "pytest-benchmark", "hyperfine", "ginkgo", ... */
    GPtrArray *runs;    /* ResultRun: one, or for nvbench one for each device, or for histories many */
    /* Ginkgo's files say more than the model does. `matrixctl export` needs this text, which a journal
     * carries in a record {"type": "document", "variant", "name", "text"}. NULL for other formats. */
    char *document;
    /* Where other files had a say in the model, and they may change: a digest of this one alone. Or NULL. */
    const char *digest;
    int64_t written; /* when the file was, if its name says; or 0 */
    GStringChunk *strings;
} ResultFile;

typedef struct {
    double ginkgo_unit_ns; /* 1 or 1e9; 0 infers it */
    struct AsvFolder
        *asv_folder; /* spares the files of one folder reading its benchmarks.json again; or NULL */
} FormatOptions;

void result_file_free(ResultFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultFile, result_file_free)

/* NULL if the case has no such figure. */
const Figure *result_case_figure(const ResultCase *self, const char *metric);
/* NaN if the case has no such figure, or no value for it. */
double result_case_value(const ResultCase *self, const char *metric);
/* Adds {METRIC: {"unit", "better"}} for the case's figures to the `units` of a journal's `values` record. */
void result_case_describe_units(const ResultCase *self, json_t *units);
