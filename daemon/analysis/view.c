#include "daemon/analysis/view.h"

#include <inttypes.h>
#include <math.h>

#include "schema/util/robust.h"
#include "schema/util/text.h"

bool view_init(View *view, const StoredJob *job, const GPtrArray *gated, const char *name, const char *metric,
               GError **error)
{
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    EACH(ReportVariant, variant, job->head->variants)
        if (texts_have(gated, variant->name) || variant->role == ROLE_BASELINE)
            g_ptr_array_add(choices, variant);
    *view = (View){ .job = job,
                    .variant = list_find(choices, name),
                    .metric = metric ? metric : job->head->settings->measure->metric,
                    .is_chosen = metric != NULL,
                    .is_gated = texts_have(gated, name) };
    if (view->variant)
        return true;
    g_autofree const char **names = list_names(choices);
    g_autofree char *message = text_unknown("variant", name, names);
    return fail(error, ERROR_INPUT, "job %" PRId64 ": %s", job->head->job, message);
}

GPtrArray *view_cases(const View *view, int64_t first, GError **error)
{
    return reports_cases(view->job->store, view->job->head->job, view->is_gated ? view->variant->name : NULL,
                         first, error);
}

ReportRow *view_load_row(const View *view, int64_t position, bool with_samples, GError **error)
{
    g_autoptr(GPtrArray) rows = stored_job_rows(view->job, &position, with_samples, error);
    if (!rows)
        return NULL;
    EACH(const ReportRow, row, rows)
        if (!view->is_gated || streq(row->variant, view->variant->name))
            return g_ptr_array_steal_index(rows, row_index);
    return fail_null(error, ERROR_FAILED, "job %" PRId64 " has a case of a variant that it lacks",
                     view->job->head->job);
}

Parity view_parity(const View *view, const ReportRow *row)
{
    if (!row)
        return PARITY_MISSING;
    Parity parity = view->is_gated ? row->parity : row->baseline_parity;
    return parity == PARITY_NONE ? PARITY_MISSING : parity;
}

const char *view_metric(const View *view, const ReportRow *row)
{
    const char *own = report_row_metric(row, view->metric);
    return view->is_chosen || (metric_is_main_time(own) && metric_is_main_time(view->metric)) ? view->metric
                                                                                              : own;
}

double view_value(const View *view, const Reading *reading)
{
    if (!reading)
        return NAN;
    return view->is_gated ? reading->value : reading->baseline;
}

/* NaN for fewer than four rounds. */
static double spread_of_rounds(const GPtrArray *rounds, const char *metric)
{
    g_autofree double *logs = g_new(double, rounds->len);
    size_t count = 0;
    EACH(const SampledRound, round, rounds) {
        const json_t *blocks = json_object_get(round->blocks, metric);
        g_autofree double *values = g_new(double, json_array_size(blocks));
        for (size_t i = 0; i < json_array_size(blocks); i++)
            values[i] = json_number_value(json_array_get(blocks, i));
        double typical = log(robust_median(values, json_array_size(blocks)));
        if (isfinite(typical))
            logs[count++] = typical;
    }
    return count >= 4 ? robust_spread(logs, count) : NAN;
}

double view_spread(const View *view, const ReportRow *row)
{
    if (!row->samples)
        return NAN;
    return spread_of_rounds(view->is_gated ? row->samples->value : row->samples->baseline,
                            report_row_metric(view->is_chosen ? NULL : row, view->metric));
}

double view_noise(const View *view, const ReportRow *row)
{
    double spread = view_spread(view, row);
    return isnan(spread) ? view_value(view, report_row_reading(row, NOISE_METRIC)) : spread;
}
