/* Why a case changed, in words. */
#pragma once

#include "client/lib/groups.h"
#include "client/render/table.h"
#include "schema/report.h"

/* "+54 ± 6 µs". The margin is rounded up, and reaches the further end of the interval. */
char *causes_amount(const Cause *cause);
/* What else is known of it, as phrases: "0 → 1 calls", "in the diff", "mostly in memset". */
GPtrArray *causes_facts(const Cause *cause);
/* Puts the row's first few causes, or `all`, under the table's last row. `label` goes before each. */
void causes_add_to_table(Table *table, const ReportRow *row, const char *label, bool all);

/* Why the row names no cause; NULL if it names one, or was not meant to. */
const char *causes_why_none(const ReportRow *row);
/* The rows that have such a reason, by that reason. */
Groups *causes_group_unexplained(const GPtrArray *rows);
/* The hints of all the rows' causes, each once. */
GPtrArray *causes_hints(const GPtrArray *rows);
