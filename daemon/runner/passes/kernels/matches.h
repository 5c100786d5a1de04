/* Which of a variant's kernels, functions and variables is which of the baseline's. */
#pragma once

#include "daemon/runner/passes/kernels/selection.h"

/* A definition, where it was found. */
typedef struct {
    Piece *piece;
    Definition *definition;
    uint64_t digest; /* of a kernel, with all that it uses */
} Instance;

typedef struct {
    Instance of[2]; /* one has no definition if it was added or removed */
} Match;

/* A Match for each definition of that kind. The copies of one that a build has, as in an object and in the
 * library that was linked from it, share one. */
GPtrArray *matches_find(const Selection *selection, DefinitionKind kind);

static inline bool match_is_paired(const Match *match)
{
    return match->of[BEFORE].definition && match->of[AFTER].definition;
}

/* The variant's, unless it was removed. */
static inline const Instance *match_latest(const Match *match)
{
    return &match->of[match->of[AFTER].definition ? AFTER : BEFORE];
}

bool match_is_renamed(const Match *match);
bool match_is_changed(const Match *match);
/* With the functions that it calls, for the figures that add up; or NO_INT. */
int64_t instance_figure(const Instance *instance, KernelQuantity figure);
