#include "daemon/executors/disk.h"

#include "schema/util/fs.h"

/* New work stops while there is still room to finish what is running, and to record it. */
enum { RESERVE_BYTES = 32 << 20 };

bool disk_check_room(const char *dir, GError **error)
{
    if (!dir)
        return true;
    double total, left = fs_free_bytes(dir, &total);
    return left >= MIN(RESERVE_BYTES, total / 10) ||
           fail(error, ERROR_FAILED, "the disk of %s is full: make room, as with `matrixctl gc --max-size 0`",
                dir);
}
