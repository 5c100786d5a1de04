/* Local copies of remote repositories, in the user's cache folder. The client does the fetching, so the
 * submitter's credentials apply and the daemon needs none. */
#pragma once

#include "schema/util/base.h"

/* Returns the folder of a bare repository in which `ref` means what it now means at `url`. `fetched` is a set
 * of strings that keeps one submission from fetching anything twice. */
char *mirror_fetch(const char *url, const char *ref, GHashTable *fetched, GError **error);
/* The same for one ref of any source: a local repository is its own folder. */
char *mirror_find(const char *source, const char *ref, GError **error);
/* A submodule's URL, which may be relative to its parent's. */
char *mirror_resolve_url(const char *parent_url, const char *url);
