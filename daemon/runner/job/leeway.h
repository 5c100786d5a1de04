/* Finds a tolerance that is so wide for the values that zeros would have passed too. */
#pragma once

#include "daemon/runner/job/rule.h"
#include "daemon/runner/job/value.h"

typedef struct Leeway Leeway;

/* NULL if the rule has no tolerance. */
Leeway *leeway_new(const ParityRule *rule);
void leeway_free(Leeway *leeway);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leeway, leeway_free)

/* Takes note of two arrays of one shape, which are all or part of the output with that name. */
void leeway_add(Leeway *leeway, const char *name, const Value *reference, const Value *other);
/* Whether a float was too large for the tolerance to cover. */
bool leeway_has_checked_floats(const Leeway *leeway);
/* Why agreement proves nothing, or NULL. */
char *leeway_describe(const Leeway *leeway);
