/* Writes a report as JSON, a piece at a time, because the whole would take too much memory. */
#pragma once

#include "daemon/analysis/compare.h"

typedef struct ReportWriter ReportWriter;

/* The store must outlive the writer. */
ReportWriter *report_writer_for_job(Store *store, int64_t job, bool with_samples, GError **error);
/* Takes the comparison. */
ReportWriter *report_writer_for_comparison(Comparison *comparison);
void report_writer_free(ReportWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportWriter, report_writer_free)

/* Appends to `text` until it has `size_bytes` or the report has ended. A failure ends it too, and what was
 * written is still valid JSON. */
bool report_writer_write(ReportWriter *writer, GString *text, size_t size_bytes, GError **error);
bool report_writer_has_ended(const ReportWriter *writer);
