/* Pairs off things of the baseline's with things of another variant's, by keys that say ever less. */
#pragma once

#include "schema/util/base.h"

/* What is in a pair is by these. */
enum { BEFORE, AFTER };

typedef struct {
    void *of[2];
} Couple;

typedef struct {
    char *(*key)(const void *item); /* a new string; or NULL, if the item is not to be paired by this rule */
    bool only_if_unique;            /* otherwise those with one key are paired in their order */
} CoupleRule;

/* Moves those that have equal keys from `single` to `couples`, which is of Couple. */
void couples_form(GArray *couples, GPtrArray *single[2], CoupleRule rule);
