/* Turns search paths that lead into the user's tree to the variant's own checkout. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* The module that does so for Python, whose paths are also set by editable installs. */
const char *redirect_python_source(void);
/* Puts that module into the variant's cache entry. */
bool redirect_install(const PlacedVariant *placed, GError **error);
/* Takes an environment, and returns the one that the variant gets. */
GStrv redirect_environment(const PlacedVariant *placed, GStrv env);
