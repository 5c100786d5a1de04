/* The modules of a variant's suite, and those that each benchmark may depend on. */
#pragma once

#include "schema/util/base.h"

typedef struct SuiteIndex SuiteIndex;

/* `paths` are files and folders, from `top`. `modules` is the folder, from
 * `top`, that dotted names start in; NULL where names start with a file's path, as pytest's do. */
SuiteIndex *suite_index_new(const char *top, const GPtrArray *paths, const char *modules);
void suite_index_free(SuiteIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteIndex, suite_index_free)

/* Whether the benchmark may depend on one of those files. */
bool suite_index_needs(SuiteIndex *index, const char *benchmark, const GPtrArray *names);
