/* Five-field cron expressions, in a time zone. */
#pragma once

#include "schema/util/base.h"

typedef struct Cron Cron;

/* `zone` is a name from the tz database. An expression that names no date is refused. */
Cron *cron_parse(const char *expression, const char *zone, GError **error);
void cron_free(Cron *cron);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cron, cron_free)

/* The first run strictly after a moment, or 0 if the calendar ends first. A local time that is skipped runs
 * when the gap ends, and one that is repeated runs the first time only. */
int64_t cron_next(const Cron *cron, int64_t after);
