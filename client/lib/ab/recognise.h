/* Finds out from its files whose suite a path is. Nothing is imported or run. */
#pragma once

#include "schema/spec/spec.h"

typedef struct {
    WorkloadKindId kind; /* python, asv or pytest */
    char *folder;        /* of an asv suite, absolute */
    char *module;        /* the dotted name of the part of it that the path is, or NULL for all */
} Recognised;

void recognised_clear(Recognised *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recognised, recognised_clear)

/* `word` is a path from the current folder, perhaps with pytest's `::` after it. `kind` is what the user says
 * it is, or WORKLOAD_NONE. No folder above `top` is looked at. */
bool recognise(const char *word, WorkloadKindId kind, const char *top, Recognised *found, GError **error);
/* The absolute path in such a word. Links are followed up to its last part. */
char *recognise_path(const char *word);
/* Whether any test at that path is benchmarked. */
bool recognise_pytest(const char *path);
