/* What the file system says of a large file or tree, without reading it. A stamp has no device number, since
 * hosts that share a file system differ in that. */
#pragma once

#include <sys/stat.h>

#include "schema/util/base.h"

enum { STAMPS_MAX = 2000000 };

/* A data set's links stand for what they lead to. An image's lead to places that exist only inside it. */
typedef enum { LINKS_FOLLOWED, LINKS_KEPT } Links;

typedef struct {
    char *name; /* from the top, which is "" */
    mode_t mode;
    ino_t inode;
    int64_t size_bytes, modified_ns, changed_ns;
} Stamp;

/* A Stamp for all that is at or under `path` and is no folder, in the order of their names. It leaves out
 * .git and __pycache__. */
GPtrArray *stamps_take(const char *path, Links links, GError **error);
/* A text that every change to the file alters, once its clock has ticked. */
char *stamp_text(const Stamp *stamp);
Stamp stamp_of(const struct stat *status);
/* A digest of all those texts, or NULL if the path cannot be read. */
char *stamps_digest(const char *path, Links links);
