/* Which jobs an archive can have, and the lines of each that come from the database. */
#pragma once

#include "daemon/store/store.h"
#include "schema/archive.h"

/* An `identities` request. `name` is a glob, and `since` is when a job ended, changed or arrived. */
#define IDENTITY_FILTER(X) X(TEXTS, jobs) X(TEXT, name) X(MAYBE_INT, since) X(INT, after)
DECLARE_RECORD(IdentityFilter, identity_filter, IDENTITY_FILTER)

/* The entries that hold the chosen jobs, and the jobs that those name. Pages may overlap. */
IdentityPage *packing_list(Store *store, const IdentityFilter *filter, GError **error);
/* Fails unless the job has ended. */
Identity *packing_identity(Store *store, int64_t job, GError **error);

typedef struct Packing Packing;

/* The store must outlive it. */
Packing *packing_new(Store *store, int64_t job);
/* Appends the job's next lines, or nothing after its last. */
bool packing_write(Packing *packing, GString *text, GError **error);
void packing_free(Packing *packing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packing, packing_free)
