/* The finished jobs that a daemon has, by the names that archives know them by. */
#pragma once

#include "client/lib/link.h"
#include "schema/archive.h"

typedef struct {
    GPtrArray *list;    /* the Identities, in the order of their jobs */
    GHashTable *by_uid; /* the same */
} Identities;

/* As the options of `export` choose them. NULL and NO_INT leave a choice open. */
typedef struct {
    char **jobs;
    const char *name;
    int64_t since;
} IdentityChoice;

Identities *identities_fetch(Link *link, const IdentityChoice *choice, GError **error);
void identities_free(Identities *identities);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identities, identities_free)
