/* The files of a commit. */
#pragma once

#include "schema/util/git.h"

typedef struct {
    char *path;
    char *mode, *object;
    const Git *git; /* which can read the object; borrowed */
} ListedFile;

GPtrArray *listing_new(void);
void listing_add(GPtrArray *listing, const char *path, const ListedFile *like);
/* Adds the commit's files and submodules, with `folder` before their paths. */
bool listing_read(GPtrArray *listing, const Git *git, const char *commit, const char *folder, GError **error);

static inline bool listed_is_submodule(const ListedFile *file)
{
    return streq(file->mode, "160000");
}

/* What follows `folder` in `path`: "" for the folder itself, and NULL for a path outside it. Both are from
 * the top of a checkout, which is "". */
const char *listing_within(const char *path, const char *folder);
/* `path`, which starts in `folder`, from the top; or NULL if it leaves the checkout. */
char *listing_join(const char *folder, const char *path);
/* Whether it is a file of the listing, or a folder that holds one. */
bool listing_has(const GPtrArray *listing, const char *path);
