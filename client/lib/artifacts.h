/* What --artifacts saves: the report in each format, the log, the timeline and the job's own artifacts; and
 * of a harness, targets/TARGET.md, and in outputs/VARIANT/SUITE/ the files of its first run. Those of a
 * sweep's member are in job-ID/. */
#pragma once

#include "client/lib/link.h"

/* `columns` is the axis whose values go side by side, or NULL. */
bool artifacts_save(Link *link, const char *job, const char *dir, const char *columns, GError **error);
/* Only report.json and report.md, as `matrixctl report` prints them. */
bool artifacts_save_report(Link *link, const char *job, const char *dir, GError **error);
