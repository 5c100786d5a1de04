#include "daemon/runner/job/full_disk.h"

#include <sys/mman.h>

#include "schema/util/fs.h"

struct Room {
    const char *dirs[2];
    const char *_Atomic full;
    _Atomic bool failed;
};

Room *room_new(const char *job_dir, const char *cache_dir, GError **error)
{
    Room *room = mmap(NULL, sizeof *room, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return fail_null(error, ERROR_FAILED, "cannot map memory: %s", g_strerror(errno));
    *room = (Room){ .dirs = { job_dir, cache_dir } };
    return room;
}

void room_free(Room *room)
{
    if (room)
        munmap(room, sizeof *room);
}

void room_look(Room *room)
{
    for (size_t i = 0; !room->full && i < G_N_ELEMENTS(room->dirs); i++)
        if (fs_is_exhausted(room->dirs[i]))
            room->full = room->dirs[i];
}

void room_note_failure(Room *room)
{
    room->failed = true;
    room_look(room);
}

const char *room_suspect(const Room *room)
{
    return room->failed ? room->full : NULL;
}
