/* Whether a stage's failures may be a full disk's. They then say nothing about a revision, even if there is
 * room again by the time the stage ends. */
#pragma once

#include "schema/util/base.h"

typedef struct FullDisk FullDisk;

/* What is noted is shared with the processes that are forked afterwards. The paths are borrowed. */
FullDisk *full_disk_new(const char *job_dir, const char *cache_dir, GError **error);
void full_disk_free(FullDisk *full_disk);

/* Notes whether a disk is full now. */
void full_disk_look(FullDisk *full_disk);
/* Notes that a build, a check or a case has failed, and looks. Call it before clearing up. */
void full_disk_note_failure(FullDisk *full_disk);
/* The folder whose disk was seen full, if something has failed as well; otherwise NULL. */
const char *full_disk_suspect(const FullDisk *full_disk);
