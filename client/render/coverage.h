/* A report's coverage, as people read it. */
#pragma once

#include "schema/report.h"

/* A copy of the entries, in which a group that is alike on every variant has only one, without a variant. */
GPtrArray *coverage_merge(const GPtrArray *entries, guint variants);
/* The group's name, and the variant's if the entry has one. */
char *coverage_title(const Coverage *entry);
