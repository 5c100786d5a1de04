/* Room on the disk, and getting some back. */
#pragma once

#include "daemon/config.h"

/* Fails, saying so, unless the state folder's disk has room for new work. */
bool disk_check_room(const Config *config, GError **error);
/* The same for an executor's work folder. `executor` may be NULL. */
bool disk_check_executor(const Config *config, const char *executor, GError **error);

/* Removes the least recently used builds, logs, commits and files until they take no more than `max_bytes`.
 * What an unfinished job may need stays, and so do uncommitted changes that were measured. Returns
 * {freed_bytes, kept_bytes, uncommitted_bytes, max_bytes}. This blocks: call it from the thread pool. */
json_t *disk_collect(const Config *config, int64_t max_bytes, bool dry_run, GError **error);
