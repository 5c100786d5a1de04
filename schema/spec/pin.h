/* A variant's pin, checked against its spec. */
#pragma once

#include "schema/spec/spec.h"
#include "schema/submission.h"

/* A copy whose `prefix` is never NULL. A variant without sources gets an empty one. */
Pin *pin_load(const Submission *submission, const Variant *variant, GError **error);
