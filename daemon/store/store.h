/* The database: the queue and every result. matrixd's loop is its only writer. */
#pragma once

#include "schema/util/json.h"

typedef struct Store Store;

/* Opens the database for writing, creating or migrating it. One from a later release is refused untouched. */
Store *store_open(const char *path, GError **error);
/* A read-only connection, for one thread at a time. It sees the database as it was at its first query. */
Store *store_open_reader(const char *path, GError **error);
/* Writes a consistent copy of a database that may be in use. This blocks: call it from an errand. */
bool store_copy(const char *path, const char *copy, GError **error);
/* Whether a file of the writer's has been deleted or replaced, so that what it stores would die with it. */
bool store_is_adrift(const Store *store);
/* Writes the database anew from the files that are still open, and goes on with that. Whatever else has taken
 * its name is kept as NAME.found. */
bool store_mend(Store *store, GError **error);
/* A switch, such as "paused", lasts through restarts. */
bool store_set_switch(Store *store, const char *name, bool on, GError **error);
bool store_get_switch(Store *store, const char *name, bool *on, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)
