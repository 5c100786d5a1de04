/* A job's traces in Chrome's trace format, which Perfetto opens. */
#pragma once

#include "client/lib/link.h"

/* Each case and variant is a process of its own. `glob` selects cases, or is NULL. `*timeline` is left alone
 * if they have no trace. */
bool timeline_fetch(Link *link, const char *job, const char *glob, json_t **timeline, GError **error);
