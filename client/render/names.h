/* Names of functions and kernels, which in C++ can run to thousands of characters. Results are newly
 * allocated. */
#pragma once

#include "schema/util/base.h"

/* In at most `width` characters. Parameters go first, with the namespaces of template arguments; then the
 * ends of those arguments; then the middle. */
char *names_shorten(const char *name, size_t width);
/* With nothing left of its parameters and template arguments: "ns::sort<…>(…)". */
char *names_outline(const char *name);
