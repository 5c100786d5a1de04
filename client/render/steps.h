/* The steps in history, for people. */
#pragma once

#include "client/render/table.h"
#include "schema/series.h"

Table *steps_table_new(void);
/* A row, and under it what is known of its commits and causes. */
void steps_table_add(Table *table, const SeriesHistory *series, const SeriesStep *step);
/* What else changed at the step, in a phrase; or NULL. */
char *steps_environment(const SeriesStep *step);
