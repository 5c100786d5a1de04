/* Ginkgo's data layout, data/HARDWARE/EXECUTOR/..., and what its git history says of the files in it. */
#pragma once

#include "client/exchange/parts.h"

#define LAYOUT_INDEX "list.json"
/* Beside data/: where `export` says which revision and environment each file is from. */
#define LAYOUT_METADATA "metadata.json"

typedef struct Layout Layout;

Layout *layout_new(void);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* Whether a file of a checkout is an index, or a copy of other files' results. */
bool layout_is_derived(const char *path);
/* Fills in what an absolute path says of a Ginkgo file, and what `origin` lacks. Its text lasts as long as
 * `layout`. */
void layout_describe(Layout *layout, const char *path, Origin *origin);
