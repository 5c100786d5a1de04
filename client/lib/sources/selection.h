/* Which files of a checkout are its suite. Whatever is not selected is the code that is measured, so the
 * rules for pytest take a whole folder only if its name says that it is for tests. */
#pragma once

#include "client/lib/sources/listing.h"
#include "schema/spec/suite.h"

typedef struct {
    GHashTable *paths;    /* of files and folders, from the top */
    GHashTable *settings; /* files of which only pytest's section belongs to the suite */
} Selection;

/* `start` is the folder that the suite's paths start in. `listing` is the owner's, and decides which of
 * pytest's words are paths. `other` is that of the checkout that gets the suite, or NULL. Its tests are
 * selected too, so that they can be removed, and what may be its measured code is not. */
Selection *selection_new(const SuitePaths *suite, const char *start, const GPtrArray *listing,
                         const GPtrArray *other);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* The selected path that is or holds that file, the outermost if there are several; or NULL. */
const char *selection_find(const Selection *selection, const char *path);

/* Adds the names of the files that pytest looks for in the folders above its paths. */
void selection_list_settings(GPtrArray *names);
/* The lines of a pyproject.toml, setup.cfg or tox.ini that are pytest's, or all the others. */
char *selection_settings(const char *text, bool of_pytest);
