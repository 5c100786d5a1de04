/* What --artifacts adds for a harness: outputs/VARIANT/SUITE/, with the files of its first run, and
 * targets/TARGET.md. */
#pragma once

#include "client/lib/link.h"

bool artifacts_save_harness(Link *link, const char *job, const json_t *report, const char *dir,
                            GError **error);
