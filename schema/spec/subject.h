/* The variant whose commits a spec is about. */
#pragma once

#include "schema/spec/spec.h"

/* Of the variants that have sources of their own, the last candidate, or else the baseline; or NULL. */
const Variant *spec_subject(const Spec *spec);
