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
    /* Without this, those that share a key are paired in their order. With it, two are paired only if each
     * one's title, a new string, is the nearest to the other's. */
    char *(*title)(const void *item);
} CoupleRule;

/* Moves those that have equal keys from `single` to `couples`, which is of Couple. */
void couples_form(GArray *couples, GPtrArray *single[2], CoupleRule rule);
