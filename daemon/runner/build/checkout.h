/* Turns the packs in a job's folder into a variant's private checkout. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Each repository, submodules included, gets the files of one commit, with its tags and ancestors. */
bool checkout_variant(const PlacedVariant *placed, GError **error);
