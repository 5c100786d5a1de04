/* Whether a stage's failures may be a full disk's. They then say nothing about a revision, even if there is
 * room again by the time the stage ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Room Room;

/* What is noted is shared with the processes that are forked afterwards. The paths are borrowed. */
Room *room_new(const char *job_dir, const char *cache_dir, GError **error);
void room_free(Room *room);

/* Notes whether a disk is full now. */
void room_look(Room *room);
/* Notes that a build, a check or a case has failed, and looks. Call it before clearing up. */
void room_note_failure(Room *room);
/* The folder whose disk was seen full, if something has failed as well; otherwise NULL. */
const char *room_suspect(const Room *room);
