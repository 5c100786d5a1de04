/* Many globs, to be matched against many cases. */
#pragma once

#include "schema/util/base.h"

typedef struct Globs Globs;

/* `texts` must outlast it. */
Globs *globs_new(const GPtrArray *texts);
void globs_free(Globs *globs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Globs, globs_free)

/* Whether any glob matches the case's name or its benchmark's. */
bool globs_match_case(Globs *globs, const char *name, const char *benchmark);
/* Whether the glob with that index has matched a case so far. */
bool globs_has_matched(const Globs *globs, guint index);
