/* This process's end of the log. */
#pragma once

#include <stdbool.h>

#include "daemon/worker/footprint.h"

#define PRELOAD "LD_PRELOAD="
#define LOG FOOTPRINT_VARIABLE "="

/* NULL if the process is not followed. */
extern FootprintLog *shared_log;
/* Both are whole entries of an environment. */
extern char log_entry[], preload_entry[];
/* MARK_GIT_DIRTY or MARK_GIT_STATUS, if this is git and that is all it will tell of the checkout's files. */
extern FootprintMark question;

/* `folder` is a descriptor, or AT_FDCWD. Neither changes errno. */
void note(FootprintMark mark, int folder, const char *path);
/* The same, if the runner has asked for details. */
void note_detail(FootprintMark mark, int folder, const char *path);
