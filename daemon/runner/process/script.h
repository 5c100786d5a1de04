/* How a spec's build, check or command is run. */
#pragma once

#include "schema/util/base.h"

/* The arguments of a shell that runs it and stops at the first failure, even one inside a pipeline. */
GStrv script_argv(const char *script);
