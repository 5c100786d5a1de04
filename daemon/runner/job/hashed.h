/* The digest of a large file or folder that is used where it lies. Each file is read once, and again only
 * when its stamp changes. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "schema/util/stamps.h"

typedef struct {
    char *path;
    Links links;
    /* A file's is that of its bytes. A folder's covers its files' names and bytes, and not where it lies. */
    char *sha256;
    int64_t files, size_bytes;
    GPtrArray *stamps;
} Hashed;

/* Says so in the job's log if it has to read anything. */
Hashed *hashed_take(Attempt *attempt, const char *path, Links links, GError **error);
/* Fails, naming a file, if any has been written, added or removed since. */
bool hashed_confirm(Attempt *attempt, const Hashed *hashed, GError **error);
void hashed_free(Hashed *hashed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hashed, hashed_free)
