/* A cache entry of the build cache, as far as it outlives one job: whether it is complete, and keeping it as
 * its build left it. */
#pragma once

#include "schema/util/base.h"

bool cache_entry_is_complete(const char *cache_entry);
/* Makes compiled files in the checkout older than any source, so that make does not trust them. */
void cache_entry_age_products(const char *cache_entry);
/* Gives one date to the sources and `files` that have not changed since then. gzip, tar and zip record it. */
void cache_entry_backdate(const char *cache_entry, int64_t before_ns);
/* Marks the cache entry complete, and lists what it holds. */
bool cache_entry_seal(const char *cache_entry, GError **error);
/* The path, from the cache entry, of something that the build left and that has since been changed or
 * removed; or NULL. A cache entry that was once found so stays so. One that `grows` is not looked at while it
 * is being built in.
 */
char *cache_entry_find_change(const char *cache_entry, bool grows);
/* The same, among the paths that start so, as they are now. */
char *cache_entry_find_change_in(const char *cache_entry, const char *prefix, bool grows);
/* Keeps later jobs from using the cache entry, as if that file of it had been changed. */
void cache_entry_condemn(const char *cache_entry, const char *path);
/* Accepts the changes to what the cache entry lists, and lists no more. */
bool cache_entry_restamp(const char *cache_entry, GError **error);
/* The paths, from the cache entry, of all that its build left. */
GPtrArray *cache_entry_list(const char *cache_entry);
/* Removes what earlier checks and workloads added outside the cache, unless another job is using the cache
 * entry. The descriptor that it returns says that this job is; -1 on failure. */
int cache_entry_enter(const char *cache_entry, GError **error);

/* A complete cache entry can gain a harness's targets, one by one. */
bool cache_entry_has_target(const char *cache_entry, const char *target);
bool cache_entry_add_target(const char *cache_entry, const char *target, GError **error);
/* Says that the cache entry is in use, as cache_entry_enter() does, but removes nothing: a build can be
 * suspended at any moment, so it must never hold a lock that a job being timed waits for. */
int cache_entry_share(const char *cache_entry, GError **error);
/* Waits until nothing else is building in the cache entry. Closing the descriptor lets the next one in. */
int cache_entry_lock(const char *cache_entry, GError **error);

/* The right to run in the cache entry's checkout, until the descriptor is closed; -1 if another job has it.
 */
int cache_entry_own(const char *cache_entry);
/* Removes what workloads added to the cache entry's cache, unless the last one had the same `identity`.
 * `own_fd` is from cache_entry_own(). */
bool cache_entry_claim_cache(const char *cache_entry, int own_fd, const char *identity, GError **error);
/* Copies the checkout, the files and the cache as the build left them, and links to the rest. */
bool cache_entry_copy(const char *cache_entry, const char *copy, GError **error);
/* Whether a job has taken a copy since that time, by the calendar. */
bool cache_entry_was_copied_since(const char *cache_entry, int64_t time_ns);
