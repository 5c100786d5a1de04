/* The names of kernels, and of what else CUDA code defines. */
#pragma once

#include "schema/util/base.h"

/* The symbol, still mangled, without what changes from one build of a source to the next: the hash of its
 * path that nvcc gives to anonymous namespaces and static names, and the version in CUB's and Thrust's
 * namespaces. */
char *symbol_stable(const char *symbol);
/* That, demangled. */
char *symbol_title(const char *symbol);

/* Ever less of a title, by which to know a kernel whose name has changed. */
typedef enum {
    KEEP_TEMPLATE, /* "sort<Policy, int>" */
    KEEP_NAME,     /* "sort" */
    N_ABBREVIATIONS,
} Abbreviation;
char *title_abbreviate(const char *title, Abbreviation abbreviation);
