/* Files that the user's checkout has and its commits lack. */
#pragma once

#include "schema/util/git.h"

typedef struct Overlay Overlay;

/* The content of the commit's files in Git LFS, as far as it can be had; NULL if there is none. `url` is set
 * if the repository is a mirror of it. */
Overlay *overlay_of_lfs(const Git *git, const char *commit, const char *url);
/* The version files that a Python package's installer left in the work tree, where git ignores them; or NULL.
 */
Overlay *overlay_of_versions(const Git *git, const char *commit);
void overlay_free(Overlay *overlay);

/* A digest of its paths and their content, which names its pack. */
const char *overlay_name(const Overlay *overlay);
/* Writes a pack with one commit of its files. `scratch` is a path for a temporary folder. */
bool overlay_pack(const Overlay *overlay, const char *scratch, const char *pack, GError **error);
