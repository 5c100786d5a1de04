/* Chooses the functions that explain a change. docs/causes.md has the rule. */
#pragma once

#include "daemon/runner/passes/profile/contrast.h"

typedef struct {
    const Function *function;
    Shift shift;            /* with all that it calls, less what the blames before it have taken */
    const Function *within; /* one of a lower rank that it calls, where most of that is; or NULL */
} Blame;

typedef struct {
    double alpha;     /* the chance of blaming anything if nothing has changed */
    double least_ns;  /* a smaller shift explains too little */
    double change_ns; /* of the case */
} BlameRule;

/* An array of Blame. */
GArray *blame_find(const Contrast *contrast, BlameRule rule);
