/* The tree of calls that a differential flame graph is drawn from. */
#pragma once

#include "daemon/runner/passes/profile/blame.h"

/* Appends a Flame for each path of calls that is wide enough to see. */
void flames_list(const Contrast *contrast, const Places *places, BlameRule rule, GPtrArray *flames);
