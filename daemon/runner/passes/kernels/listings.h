/* Kernels' code as text: SASS from NVIDIA's nvdisasm, or else PTX. */
#pragma once

#include "daemon/runner/passes/kernels/matches.h"

/* NULL if there is none. */
char *listings_find_nvdisasm(const PlacedVariant *placed, const BuildCode *code);
/* Gives the matches' kernels, and the functions that they call, their `listing`, in that order until it is
 * `deadline_ns`. `nvdisasm` may be NULL. Appends a note if some go without. */
void listings_make(const PlacedVariant *placed, const char *nvdisasm, const GPtrArray *matches,
                   int64_t deadline_ns, GPtrArray *notes);
/* A unified diff, which is empty if the listings are the same; NULL if one is lacking. */
char *listings_diff(const PlacedVariant *placed, const Match *match);
