/* Items grouped by a key, in the order in which the keys first came. The items are borrowed. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    char *key;
    GPtrArray *items;
} Group;

typedef struct {
    GPtrArray *list; /* of Group */
    GHashTable *by_key;
} Groups;

Groups *groups_new(void);
void groups_free(Groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Groups, groups_free)

void groups_add(Groups *groups, const char *key, const void *item);
/* The first item with that key, or NULL. */
void *groups_first(const Groups *groups, const char *key);
