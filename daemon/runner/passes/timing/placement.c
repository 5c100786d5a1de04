#include "daemon/runner/passes/timing/placement.h"

#include <fcntl.h>

#include "daemon/runner/job/mappings.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/fs.h"

/* Reading more than this again in every round would cost more than it is worth. */
enum { LARGEST_FILE_BYTES = 32 << 20, MOST_BYTES = 128 << 20 };

static bool is_shared(const Attempt *attempt, const char *path)
{
    EACH(const PlacedVariant, placed, attempt->variants)
        if (!json_object_get(placed->mapped_files, path))
            return false;
    return true;
}

void placement_refresh(const Attempt *attempt)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        int64_t total = 0;
        const char *path;
        json_t *unused;
        json_object_foreach(placed->mapped_files, path, unused) {
            int64_t size = is_shared(attempt, path) ? 0 : fs_size(path);
            if (size == 0 || size > LARGEST_FILE_BYTES || (total += size) > MOST_BYTES)
                continue;
            /* Pages that a fresh build has yet to write out cannot be dropped. */
            g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
            if (fd >= 0 && sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0)
                posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        }
    }
}

void placement_note_descendants(const PlacedVariant *placed)
{
    g_autoptr(GArray) pids = tree_list();
    for (guint i = 0; i < pids->len; i++)
        json_object_update_new(placed->mapped_files, mappings_read(g_array_index(pids, pid_t, i)));
}
