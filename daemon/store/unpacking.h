/* Reads an archive's entries into a scratch database, where what is wrong with one can be found before any
 * of it is in the real one, and off the loop. */
#pragma once

#include "daemon/store/store.h"
#include "schema/archive.h"

typedef struct Unpacking Unpacking;

/* `path` must not exist. */
Store *unpacking_open_scratch(const char *path, GError **error);

/* Begins an entry. Its functions give ERROR_INPUT for a fault of the entry's. */
Unpacking *unpacking_new(Store *scratch, const Identity *entry, GError **error);
/* A line of a type that is not known is ignored. */
bool unpacking_add(Unpacking *unpacking, json_t *line, GError **error);
/* The job that the latest line belongs to, or 0. */
int64_t unpacking_current_job(const Unpacking *unpacking);
/* Returns the entry's first job, with its secrets masked; or 0. */
int64_t unpacking_finish(Unpacking *unpacking, GError **error);
/* Forgets an entry that was not finished. */
void unpacking_free(Unpacking *unpacking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacking, unpacking_free)
