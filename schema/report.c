#include "schema/report.h"

#include "schema/util/text.h"

const char *const result_names[] = { "failed", "error",   "slower",  "unsure",  "faster", "same",
                                     "timed",  "untimed", "missing", "skipped", NULL };

const char *reading_unit(const Reading *reading)
{
    return reading->unit ? reading->unit : metric_unit(reading->name);
}

Reading *report_row_reading(const ReportRow *row, const char *metric)
{
    return row ? list_find(row->readings, metric) : NULL;
}

const char *report_row_metric(const ReportRow *row, const char *of_job)
{
    return row && row->metric ? row->metric : of_job;
}

Reading *report_row_ensure_reading(ReportRow *row, const char *metric)
{
    Reading *reading = report_row_reading(row, metric);
    if (reading)
        return reading;
    reading = reading_new();
    reading->name = g_strdup(metric);
    g_ptr_array_add(row->readings, reading);
    return reading;
}

Result report_row_result(const ReportRow *row)
{
    int result = text_index(parity_names[row->parity], result_names);
    if (result < 0)
        result = text_index(verdict_names[row->verdict], result_names);
    if (result >= 0)
        return (Result)result;
    return row->rounds && row->baseline_parity == PARITY_NONE ? RESULT_TIMED : RESULT_UNTIMED;
}

json_t *report_row_describe(const ReportRow *row)
{
    json_t *json = report_row_to_json(row);
    EACH(const Reading, reading, row->readings)
        if (reading->verdict != VERDICT_NONE)
            json_object_update_missing_new(json_object_get(json_object_get(json, "metrics"), reading->name),
                                           json_pack("{sn sn sn}", "ratio", "low", "high"));
    return json;
}

json_t *report_row_to_journal(const ReportRow *row)
{
    static const char *const columns[] = { "variant", "parity", "baseline_parity", "detail",
                                           "notes",   "gate",   "verdict",         "ratio",
                                           "low",     "high",   "rounds" };
    static const char *const elsewhere[] = { "case", "benchmark", "axes", "samples" };
    json_t *json = json_object(), *more = report_row_to_json(row);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        json_object_set(json, columns[i], json_object_get(more, columns[i]));
        json_object_del(more, columns[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(elsewhere); i++)
        json_object_del(more, elsewhere[i]);
    const char *metric;
    json_t *reading;
    json_object_foreach(json_object_get(more, "metrics"), metric, reading) {
        json_object_del(reading, "baseline");
        json_object_del(reading, "value");
    }
    if (json_object_size(json_object_get(more, "metrics")) == 0)
        json_object_del(more, "metrics");
    json_object_set_new(json, "more", more);
    return json;
}

ReportRow *report_row_from_journal(const json_t *json, GError **error)
{
    g_autoptr(json_t) whole = json_copy((json_t *)json);
    json_object_update(whole, json_object_get(json, "more"));
    return report_row_from_json(whole, error);
}

bool report_variant_fails_check(const ReportVariant *variant)
{
    return variant->check && variant->check->status == CHECK_FAILED;
}

ReportVariant *report_find_variant(const Report *report, VariantRole role)
{
    EACH(ReportVariant, variant, report->variants)
        if (variant->role == role)
            return variant;
    return NULL;
}

bool report_has_several_gated(const Report *report)
{
    EACH(const ReportRow, row, report->cases)
        if (!streq(row->variant, ((const ReportRow *)report->cases->pdata[0])->variant))
            return true;
    return false;
}

static int64_t *find_count(ReportSummary *summary, Result result)
{
    int64_t *counts[RESULT_N_KINDS] = { &summary->failed, &summary->error,   &summary->slower,
                                        &summary->unsure, &summary->faster,  &summary->same,
                                        &summary->timed,  &summary->untimed, &summary->missing,
                                        &summary->skipped };
    return counts[result];
}

void report_summary_add(ReportSummary *summary, Result result)
{
    summary->cases++;
    *find_count(summary, result) += 1;
}

int64_t report_summary_count(const ReportSummary *summary, Result result)
{
    return *find_count((ReportSummary *)summary, result);
}
