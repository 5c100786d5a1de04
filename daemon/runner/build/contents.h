/* What a cache entry's checkout and `files` held before the build, and what git would have said of them. */
#pragma once

#include "daemon/runner/job/attempt.h"

typedef enum {
    ITEM_FILE = 'f',
    ITEM_PROGRAM = 'x',
    ITEM_FOLDER = 'd',
    ITEM_LINK = 'l',
    ITEM_REPOSITORY = 'g'
} ItemKind;

typedef struct {
    /* Pairs, each folder before its content: a path from the entry, and a text that starts with an ItemKind.
     */
    GPtrArray *items;
    GHashTable *by_name; /* their texts */
    char *revision;      /* MATRIX_REVISION */
    char *history;       /* a digest of each repository's HEAD, ancestors, tags and index */
    char *dirty;         /* which repositories have modified files */
    char *status;        /* a digest of the names of those files, and of untracked ones */
} Contents;

/* Of a cache entry that has just been laid out. */
Contents *contents_take(const PlacedVariant *placed, GError **error);
bool contents_save(const Contents *contents, const char *entry, GError **error);
/* NULL if the entry has none. */
Contents *contents_load(const char *entry);
void contents_free(Contents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contents, contents_free)

/* The text of that item, or "". */
const char *contents_get(const Contents *contents, const char *name);
/* The names of the items that only one has, or that differ; in order. */
GPtrArray *contents_compare(const Contents *first, const Contents *second);
