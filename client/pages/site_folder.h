/* The files of a site. Its folder may hold others too, which are left alone. */
#pragma once

#include "schema/util/base.h"

/* Fails if a file that is no page of a site is in the way. Unless `stamp` is NULL, it is set to that of the
 * page which is there, or to NULL. */
bool site_folder_check(const char *dir, const char *name, char **stamp, GError **error);
/* Replaces the page atomically, unless it is the same already. */
bool site_folder_write(const char *dir, const char *name, const char *page, GError **error);
/* Removes the numbered pages in `folder` whose names, such as history/07.html, are not in the set `kept`. */
bool site_folder_prune(const char *dir, const char *folder, GHashTable *kept, GError **error);
