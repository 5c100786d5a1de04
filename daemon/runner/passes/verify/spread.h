/* How far a case's outcome varies between runs of the same code, and whether that accounts for a mismatch. */
#pragma once

#include "daemon/runner/job/parity.h"
#include "schema/spec/spec.h"

typedef struct Spread Spread;

Spread *spread_new(void);
void spread_free(Spread *spread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spread, spread_free)

/* Whether it is of floats, and small enough to come from rounding. */
bool spread_could_be_rounding(const Difference *difference);
bool spread_could_all_be_rounding(const GPtrArray *differences);
/* Takes in how a further run of a variant differs from its first. The name is borrowed. */
void spread_add(Spread *spread, const char *variant, const GPtrArray *differences);
bool spread_explains(const Spread *spread, const Difference *difference);
/* Who varies, and by how much; NULL if nothing has. */
char *spread_describe(const Spread *spread);
/* What to do about it, with the tolerances that cover both the spread and those differences, which it must
 * explain. */
char *spread_advise(const Spread *spread, const Spec *spec, const GPtrArray *differences);
