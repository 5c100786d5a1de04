/* How the files that a process in a container sees relate to those that this process sees. */
#pragma once

#include "schema/util/base.h"

typedef struct View View;

/* NULL if the process sees what this one does. The other functions take that too. */
View *view_of(pid_t pid);
void view_free(View *view);

/* Where this host has what the process calls by that absolute path. NULL for what is private to the
 * container: its image, and folders in memory. */
char *view_find(const View *view, const char *path);
/* Whether that path means the same in both. */
bool view_shares(const View *view, const char *path);
/* Whether the process sees that path of the host's, under any name. */
bool view_reaches(const View *view, const char *host_path);
/* The host's folder that is the container's root; NULL if it has none, or if they have one root. */
const char *view_root(const View *view);
