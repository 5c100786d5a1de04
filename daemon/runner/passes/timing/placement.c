#include "daemon/runner/passes/timing/placement.h"

#include <fcntl.h>

#include "daemon/runner/job/mappings.h"
#include "schema/util/fs.h"

/* Reading more than this again in every round would cost more than it is worth. */
enum { LARGEST_FILE_BYTES = 32 << 20, MOST_BYTES = 128 << 20 };

static bool is_shared(const Attempt *attempt, const char *path)
{
    EACH(const PlacedVariant, placed, attempt->variants)
        if (!list_find(placed->mappings, path))
            return false;
    return true;
}

static void drop_from_cache(const char *path)
{
    /* Pages that a fresh build has yet to write out cannot be dropped. */
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

void placement_refresh(const Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        int64_t total = 0;
        EACH(const Mapping, mapping, placed->mappings) {
            int64_t size =
                mapping->is_private || is_shared(attempt, mapping->path) ? 0 : fs_size(mapping->path);
            if (size == 0 || size > LARGEST_FILE_BYTES)
                continue;
            total += size;
            if (total <= MOST_BYTES)
                drop_from_cache(mapping->path);
        }
    }
}

void placement_note_descendants(const PlacedVariant *placed, const GArray *pids)
{
    for (guint i = 0; i < pids->len; i++)
        mappings_note(placed, g_array_index(pids, pid_t, i));
}
