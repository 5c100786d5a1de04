/* Left alone, a function that was renamed would be blamed for all of its time. */
#pragma once

#include "daemon/runner/passes/profile/contrast.h"

/* Makes one function of each that was renamed, moved to another file or replaced. */
void renames_resolve(Contrast *contrast);
