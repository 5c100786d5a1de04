/* Keeps a job's log to its head and its tail. */
#pragma once

#include "schema/util/base.h"

/* While it is written: frees the middle, and leaves a hole there, so that no writer or offset is disturbed.
 * False if the file system cannot. */
bool logcap_punch(const char *path, int64_t max_bytes);
/* When nothing writes to it any more: replaces the middle by a notice. */
void logcap_compact(const char *path, int64_t max_bytes);
/* The first where it works, since a reader that follows the log keeps its place; or else the second. */
void logcap_trim(const char *path, int64_t max_bytes);
char *logcap_notice(int64_t dropped_bytes);
