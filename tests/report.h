/* A whole report as a tree, for tests of the store. */
#pragma once

#include "daemon/analysis/report.h"

static inline json_t *report_load(Store *store, int64_t job, bool with_samples, GError **error)
{
    g_autoptr(ReportWriter) writer = report_writer_for_job(store, job, with_samples, error);
    if (!writer)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    bool written = report_writer_write(writer, text, SIZE_MAX, error);
    g_autoptr(json_t) report = json_loads(text->str, JSON_REJECT_DUPLICATES, NULL);
    g_assert(report);
    return written ? g_steal_pointer(&report) : NULL;
}
