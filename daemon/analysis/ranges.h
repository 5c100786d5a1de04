/* Which commits lie between two, by the parents that submissions have told of. It remembers its answers. */
#pragma once

#include "daemon/store/store.h"

typedef struct Ranges Ranges;

Ranges *ranges_new(Store *store);
void ranges_free(Ranges *ranges);

/* Sets `*commits` to the set of those that `to` has and `from` lacks, which `ranges` owns; or to NULL unless
 * all of them are known, and `from` is seen to lead to `to`. */
bool ranges_list(Ranges *ranges, const char *from, const char *to, GHashTable **commits, GError **error);
/* Sets `*parent` to the commit's first, which `ranges` owns, or to NULL. */
bool ranges_parent(Ranges *ranges, const char *revision, const char **parent, GError **error);
