/* Functions that only one variant has, though its time is in both. */
#pragma once

#include "daemon/runner/passes/profile/contrast.h"

/* Makes one function of each that was renamed, moved or replaced, and marks those that one build inlined. */
void renames_resolve(Contrast *contrast);
