#include "daemon/analysis/stored_job.h"

#include <math.h>

#include "daemon/analysis/environments.h"

static bool add_changes_since(Store *store, Report *head, GError **error)
{
    if (!head->rerun_of || head->state != JOB_DONE || head->members)
        return true;
    g_autoptr(GPtrArray) originals = reports_variants(store, head->rerun_of, error);
    if (!originals)
        return false;
    head->changed_since = records_new(fact_change_type());
    EACH(const ReportVariant, variant, head->variants)
        environments_add_changes(head->changed_since,
                                 variant_index < originals->len ? originals->pdata[variant_index] : NULL,
                                 variant);
    return true;
}

/* Whoever asks for a schedule's latest report should learn that a later night had nothing new to measure. */
static bool note_skipped_run(Store *store, Report *head, GError **error)
{
    if (!head->schedule)
        return true;
    g_autoptr(GPtrArray) runs = reports_skipped_since(store, head->schedule, head->job, error);
    if (!runs)
        return false;
    EACH(const SkippedRun, run, runs)
        texts_printf(head->notes, "The latest run, at %s, was skipped: %s.", run->time, run->detail);
    return true;
}

static void note_unrestored_device(Report *head)
{
    const ReportLease *lease = head->lease;
    if (lease && lease->unrestored)
        texts_printf(head->notes, "The device had not been restored from an earlier lease: %s",
                     lease->unrestored);
    if (lease && lease->after && lease->after->outcome != COMMAND_PASSED)
        texts_printf(head->notes, "The device was not restored: the command after the lease %s.",
                     lease->after->detail);
}

StoredJob *stored_job_load(Store *store, int64_t id, GError **error)
{
    g_autoptr(StoredJob) job = g_new0(StoredJob, 1);
    job->store = store;
    job->head = reports_head(store, id, &job->unmeasured, error);
    if (!job->head || !add_changes_since(store, job->head, error) ||
        !note_skipped_run(store, job->head, error))
        return NULL;
    note_unrestored_device(job->head);
    const GPtrArray *variants = job->head->variants;
    environments_add_differences(job->head->differences, (ReportVariant **)variants->pdata, variants->len);
    return g_steal_pointer(&job);
}

void stored_job_free(StoredJob *job)
{
    if (!job)
        return;
    report_free(job->head);
    g_clear_pointer(&job->unmeasured, g_ptr_array_unref);
    g_free(job);
}

/* The variant with that role, unless it is the row's own or there is none. */
static const char *find_other(const StoredJob *job, const ReportRow *row, VariantRole role)
{
    const ReportVariant *variant = report_find_variant(job->head, role);
    return variant && !streq(variant->name, row->variant) ? variant->name : NULL;
}

static void add_values(const StoredJob *job, ReportRow *row, const GPtrArray *values)
{
    const char *baseline = find_other(job, row, ROLE_BASELINE),
               *reference = find_other(job, row, ROLE_REFERENCE);
    EACH(const StoredValue, stored, values) {
        bool is_own = streq(stored->variant, row->variant), is_baseline = streq(stored->variant, baseline);
        if (!is_own && !is_baseline && !streq(stored->variant, reference))
            continue;
        Reading *reading = report_row_ensure_reading(row, stored->metric);
        if (is_own)
            reading->value = stored->value;
        else if (is_baseline)
            reading->baseline = stored->value;
        else if (!reading->reference)
            reading->reference = json_finite(stored->value);
        if (!streq(stored->unit, metric_unit(stored->metric)))
            set_text(&reading->unit, stored->unit);
        if (stored->better == BETTER_HIGHER)
            reading->better = BETTER_HIGHER;
        if (stored->why)
            set_text(&reading->why, stored->why);
    }
}

static void explain_gap(Reading *reading, const char *why)
{
    if (isnan(reading->value) && !reading->why)
        reading->why = g_strdup(why);
}

/* An unmeasured value is null with a reason, so a script can always look the main metric up. */
static void explain_gaps(const StoredJob *job, ReportRow *row)
{
    const char *metric = report_row_metric(row, job->head->settings->measure->metric);
    const Unmeasured *unmeasured = list_find(job->unmeasured, row->variant);
    if (unmeasured && !row->metric && report_row_reading(row, metric))
        EACH(const Pair, reason, unmeasured->reasons)
            explain_gap(report_row_ensure_reading(row, reason->name), reason->text);
    report_row_ensure_reading(row, metric);
    g_autofree char *why = parity_is_sound(row->parity)
                               ? g_strdup(row->detail ? row->detail : "timing did not finish")
                               : g_strdup_printf("not timed: parity is %s", parity_names[row->parity]);
    EACH(Reading, reading, row->readings)
        explain_gap(reading, why);
}

/* The readings that the row was stored with have only their estimates, and do not decide the order. */
static void add_readings(const StoredJob *job, ReportRow *row, const GPtrArray *values)
{
    g_autoptr(GPtrArray) estimates = row->readings;
    row->readings = records_new(reading_type());
    add_values(job, row, values);
    EACH(const Reading, estimate, estimates) {
        Reading *reading = report_row_ensure_reading(row, estimate->name);
        reading->verdict = estimate->verdict;
        reading->ratio = estimate->ratio;
        reading->low = estimate->low;
        reading->high = estimate->high;
    }
    explain_gaps(job, row);
}

static bool add_samples(const StoredJob *job, int64_t position, ReportRow *row, GError **error)
{
    g_autoptr(RowSamples) samples = row_samples_new();
    const char *variants[] = { row->variant, find_other(job, row, ROLE_BASELINE),
                               find_other(job, row, ROLE_REFERENCE) };
    GPtrArray *rounds[] = { samples->value, samples->baseline, samples->reference };
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        if (variants[i] &&
            !reports_add_rounds(job->store, job->head->job, position, variants[i], rounds[i], error))
            return false;
    if (samples->value->len || samples->baseline->len || samples->reference->len)
        row->samples = g_steal_pointer(&samples);
    return true;
}

GPtrArray *stored_job_rows(const StoredJob *job, int64_t *position, bool with_samples, GError **error)
{
    g_autoptr(GPtrArray) rows = reports_rows(job->store, job->head->job, position, error);
    g_autoptr(GPtrArray) values = rows ? reports_values(job->store, job->head->job, *position, error) : NULL;
    if (!values)
        return NULL;
    g_autoptr(GPtrArray) ordered = records_new(report_row_type());
    EACH(const ReportVariant, variant, job->head->variants)
        EACH(ReportRow, row, rows) {
            if (!streq(row->variant, variant->name))
                continue;
            g_ptr_array_add(ordered, g_ptr_array_steal_index(rows, row_index));
            add_readings(job, row, values);
            if (with_samples && !add_samples(job, *position, row, error))
                return NULL;
            break;
        }
    return g_steal_pointer(&ordered);
}
