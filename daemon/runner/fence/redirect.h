/* Turns search paths that lead into the user's tree to the side's own checkout. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* The module that does so for Python, whose paths are also set by editable installs. */
const char *redirect_python_source(void);
/* Puts that module into the side's slot. */
bool redirect_install(const Side *side, GError **error);
/* Takes an environment, and returns the one that the side gets. */
GStrv redirect_environment(const Side *side, GStrv env);
