/* A slot of the build cache, as far as it outlives one job: whether it is complete, and keeping it as its
 * build left it. */
#pragma once

#include "schema/util/base.h"

bool slot_is_complete(const char *slot);
/* Makes compiled files in the checkout older than any source, so that make does not trust them. */
void slot_age_products(const char *slot);
/* Gives one date to the sources and `files` that have not changed since then. gzip, tar and zip record it. */
void slot_backdate(const char *slot, int64_t before_ns);
/* Marks the slot complete, and lists what it holds. */
bool slot_seal(const char *slot, GError **error);
/* The path, from the slot, of something that the build left and that has since been changed or removed; or
 * NULL. A slot that was once found so stays so. One that `grows` is not looked at while it is being built in.
 */
char *slot_find_change(const char *slot, bool grows);
/* The same, among the paths that start so, as they are now. */
char *slot_find_change_in(const char *slot, const char *prefix, bool grows);
/* Keeps later jobs from using the slot, as if that file of it had been changed. */
void slot_condemn(const char *slot, const char *path);
/* Accepts the changes to what the slot lists, and lists no more. */
bool slot_restamp(const char *slot, GError **error);
/* The paths, from the slot, of all that its build left. */
GPtrArray *slot_list(const char *slot);
/* Removes what earlier checks and workloads added outside the cache, unless another job is using the slot.
 * The descriptor that it returns says that this job is; -1 on failure. */
int slot_enter(const char *slot, GError **error);

/* A complete slot can gain a harness's targets, one by one. */
bool slot_has_target(const char *slot, const char *target);
bool slot_add_target(const char *slot, const char *target, GError **error);
/* Says that the slot is in use, as slot_enter() does, but removes nothing: a build can be suspended at any
 * moment, so it must never hold a lock that a job being timed waits for. */
int slot_share(const char *slot, GError **error);
/* Waits until nothing else is building in the slot. Closing the descriptor lets the next one in. */
int slot_lock(const char *slot, GError **error);

/* The right to run in the slot's checkout, until the descriptor is closed; -1 if another job has it. */
int slot_own(const char *slot);
/* Removes what workloads added to the slot's cache, unless the last one had the same `identity`. `own_fd` is
 * from slot_own(). */
bool slot_claim_cache(const char *slot, int own_fd, const char *identity, GError **error);
/* Copies the checkout, the files and the cache as the build left them, and links to the rest. */
bool slot_copy(const char *slot, const char *copy, GError **error);
/* Whether a job has taken a copy since that time, by the calendar. */
bool slot_was_copied_since(const char *slot, int64_t time_ns);
