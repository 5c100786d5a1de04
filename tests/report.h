/* A whole report as a tree, for tests of the store. */
#pragma once

#include "daemon/analysis/report.h"

static inline json_t *report_load(Store *store, int64_t job, bool with_samples, GError **error)
{
    g_autoptr(json_t) request = json_pack("{sI sb}", "job", (json_int_t)job, "samples", with_samples);
    g_autoptr(Draft) draft = draft_new();
    void *state = report_drafter.open(store, request, error);
    if (!state)
        return NULL;
    draft_open_object(draft, NULL);
    bool written = true;
    while (written && draft_depth(draft))
        written = report_drafter.write(state, draft, error);
    report_drafter.free(state);
    g_autofree char *text = draft_take(draft);
    json_t *report = written ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    g_assert(report || !written);
    return report;
}
