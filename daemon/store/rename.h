/* Joins the series of a renamed case to their successors, and separates them again. */
#pragma once

#include "daemon/store/store.h"

typedef struct {
    bool undo;
    GPtrArray *successions; /* each pair of an old series and a new one; at least one */
    GArray *owners;         /* int64_t: the users whose jobs have values in those series */
} Rename;

/* What it would take to rename `from` as `to` in the jobs called `name`, or to undo that. Changes nothing. */
Rename *rename_plan(Store *store, const char *name, const char *from, const char *to, bool undo,
                    GError **error);
bool rename_apply(Store *store, const Rename *plan, GError **error);
void rename_free(Rename *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rename, rename_free)
