/* The files of a variant's suite, and those that each benchmark depends on. A benchmark's results join a
 * series that is named by those alone, so that its history outlasts edits to the rest. */
#pragma once

#include "schema/util/base.h"

typedef struct SuiteIndex SuiteIndex;

/* `paths` are files and folders, from `top`. `salt` is part of every digest. `modules` is the folder, from
 * `top`, that dotted names start in; NULL where names start with a file's path, as pytest's do. */
SuiteIndex *suite_index_new(const char *top, const GPtrArray *paths, const char *modules, const char *salt);
void suite_index_free(SuiteIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteIndex, suite_index_free)

/* Whether the benchmark may depend on one of those files. */
bool suite_index_needs(SuiteIndex *index, const char *benchmark, const GPtrArray *names);
/* NULL if the benchmark's file is not known, or if there is no index. */
const char *suite_index_digest(SuiteIndex *index, const char *benchmark);
