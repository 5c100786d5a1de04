/* Functions that only one variant has. */
#pragma once

#include "daemon/runner/passes/profile/contrast.h"

typedef struct {
    Function *function;
    int variant;
    double ns;
    const Stack *heaviest; /* of its stacks */
    guint depth;           /* in that */
} Loner;

GPtrArray *loners_find(const Contrast *contrast);
/* Keeps them from being blamed for work that the other variant does too: in a function that they only wrap,
 * or inlined in their caller. The stacks are no longer those that were sampled after this. */
void loners_discount(Contrast *contrast);
