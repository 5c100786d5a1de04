/* Turns the packs in a job's folder into a side's private checkout. */
#pragma once

#include "daemon/runner/run.h"

/* Each repository, submodules included, becomes a shallow clone of one commit. */
bool checkout_side(const Side *side, GError **error);
