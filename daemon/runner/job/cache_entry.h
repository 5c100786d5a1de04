/* A folder of the build cache, as far as it outlives one job: whether it is complete, whether it is still as
 * its build left it, and who is using it. */
#pragma once

#include "schema/util/base.h"

bool cache_entry_is_complete(const char *entry);
bool cache_entry_set_key(const char *entry, const char *key, GError **error);
/* NULL for an entry that an older version made. */
char *cache_entry_get_key(const char *entry);
/* The digest of the image that it was built in; NULL if there was none. */
bool cache_entry_set_image(const char *entry, const char *sha256, GError **error);
char *cache_entry_get_image(const char *entry);
/* Whether it is complete, and has that key now. */
bool cache_entry_holds(const char *entry, const char *key);
/* Removes all that jobs have added, and makes it incomplete. Refuses one that has moved since it was built.
 */
bool cache_entry_unseal(const char *entry);
/* Marks it complete, and lists what it holds. */
bool cache_entry_seal(const char *entry, GError **error);
/* Accepts the changes to what it lists, and lists no more. */
void cache_entry_restamp(const char *entry);
/* Pairs of a path from the entry and a stamp, for all that the build left; none if the mark is damaged. */
GPtrArray *cache_entry_list(const char *entry);

/* The path, from the entry, of something that the build left and that has since been changed or removed; or
 * NULL. An entry that was once found so stays so. One that `grows` is not looked at while it is being built
 * in. */
char *cache_entry_find_change(const char *entry, bool grows);
/* The same, among the paths that start so, as they are now. */
char *cache_entry_find_change_in(const char *entry, const char *prefix, bool grows);
/* Keeps later jobs from using the entry, as if that file of it had been changed. */
void cache_entry_condemn(const char *entry, const char *path);
/* Removes what checks and workloads added: to its cache/, or outside that. */
void cache_entry_sweep(const char *entry, bool in_cache);

/* These return a descriptor that holds a lock until it is closed, or -1. */

/* Waits until nothing else is building in the entry. */
int cache_entry_lock(const char *entry, GError **error);
/* Says that this job uses it. If no other does, `sweep` first sweeps outside cache/. A build must not: it can
 * be suspended at any moment, while a job that is being timed waits for the lock. */
int cache_entry_use(const char *entry, bool sweep, GError **error);
