/* What a ref means now. */
#pragma once

#include "schema/util/git.h"

/* The full hash of the commit that `ref` names in the repository at `dir`. `A...B` is their merge base. */
char *refs_resolve(const char *dir, const char *ref, GError **error);
bool refs_are_shallow(const Git *git);
/* Whether it is HEAD, or counts back from there. */
bool refs_start_at_head(const char *ref);
