/* The paths that a spec names as its suite: the files that all variants take from the candidate. */
#pragma once

#include "schema/spec/spec.h"

typedef enum {
    SUITE_NONE,
    SUITE_WHOLE,  /* all that is at the paths */
    SUITE_PYTEST, /* the tests that are at the paths, and what belongs to them */
} SuiteRule;

typedef struct {
    SuiteRule rule;
    GPtrArray *paths;    /* from where the variant's commands start */
    GPtrArray *possible; /* words for pytest that are paths only if there is such a file */
    const char *place;
} SuitePaths;

/* A path outside the checkout, such as one in MATRIX_FILES, is left out. */
SuitePaths suite_paths(const Spec *spec, const Variant *variant);
bool suite_paths_equal(const SuitePaths *first, const SuitePaths *second);
void suite_paths_clear(SuitePaths *paths);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SuitePaths, suite_paths_clear)

/* The variant whose suite this one runs: of those that have sources and name the same paths, the last
 * candidate, or else the baseline, or else the last. NULL if there is none. */
const Variant *suite_owner(const Spec *spec, const Variant *variant);

/* The files in which pytest's settings are only a section, up to NULL. */
extern const char *const suite_shared_names[];
/* Whether a folder of that name, such as "tests" or "asv_bench", is taken to hold nothing that is measured.
 */
bool suite_is_folder_name(const char *name);
/* Whether a file of that name is taken to be a module of tests or benchmarks. */
bool suite_is_module_name(const char *name);
