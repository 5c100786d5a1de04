/* Joins a job that came in an archive to this host's history: its commits, its series and its renames. */
#pragma once

#include "daemon/store/store.h"

/* `from` is its id in the attached database `scratch`, and `job` its id here, where it has its variants and
 * cases already. The values of an earlier copy are replaced. */
bool archived_history_join(Store *store, int64_t from, int64_t job, GError **error);
