/* A site in the making: series go in one at a time, and pages come out. */
#pragma once

#include "schema/util/json.h"

typedef struct Site Site;

Site *site_new(const char *title);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* `series` is as history_visit() gives it, with points. */
void site_add(Site *site, json_t *series);
/* How many `cases`, `series` and `steps` it has. Borrowed. */
const json_t *site_counts(const Site *site);
/* Replaces the pages of any site that is in `dir`. Fails, having changed nothing, if another file is in the
 * way.
 */
bool site_write(const Site *site, const char *dir, GError **error);
