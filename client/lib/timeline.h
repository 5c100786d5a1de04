/* A job's traces in Chrome's trace format, which Perfetto opens. Each case and variant is a process of its
 * own. */
#pragma once

#include "client/lib/link.h"

/* `glob` selects cases, or is NULL. It is an error if they have no trace. */
bool timeline_print(Link *link, const char *job, const char *glob, GError **error);
/* Writes timeline.json in `dir`, if the job has a trace. */
bool timeline_save(Link *link, const char *job, const char *dir, GError **error);
