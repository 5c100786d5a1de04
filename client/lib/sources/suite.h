/* Finds the copy of a job's suite that all its variants are to run. */
#pragma once

#include "client/lib/sources/sources.h"

/* Sets `*graft` to what the variant's pin is to get; or to NULL if it has no suite, or one that lies outside
 * its checkout. `sources` must outlive it. */
bool suite_find(Sources *sources, const Spec *spec, const Submission *submission, const Variant *variant,
                Graft **graft, GError **error);
