#include "daemon/runner/job/measurement.h"

#include "schema/util/fs.h"

Measurement *measurement_new(Attempt *attempt)
{
    Measurement *measurement = g_new0(Measurement, 1);
    measurement->attempt = attempt;
    measurement->cases = g_ptr_array_new();
    measurement->traced_names = records_new(traced_names_type());
    for (guint i = 0; i < attempt->variants->len; i++)
        measurement->variants[i] = (VariantFacts){ coverage_log_new(), .unmeasured = pairs_new() };
    return measurement;
}

void measurement_free(Measurement *measurement)
{
    if (!measurement)
        return;
    for (guint i = 0; i < measurement->attempt->variants->len; i++) {
        coverage_log_free(measurement->variants[i].coverage);
        g_ptr_array_unref(measurement->variants[i].unmeasured);
        g_free(measurement->variants[i].cupti);
    }
    g_ptr_array_unref(measurement->cases);
    g_clear_pointer(&measurement->unmatched, g_ptr_array_unref);
    g_clear_pointer(&measurement->self_checks, g_hash_table_unref);
    g_ptr_array_unref(measurement->traced_names);
    journal_free(measurement->timeline);
    journal_free(measurement->artifacts);
    g_free(measurement);
}

Journal *measurement_open_file(const Measurement *measurement, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(measurement->attempt->dir, name, NULL);
    return fs_remove(path, error) ? journal_open(path, error) : NULL;
}

void measurement_add_artifact(const Measurement *measurement, const char *path, const char *text)
{
    g_autofree char *data = g_base64_encode((const guchar *)text, strlen(text));
    journal_write(measurement->artifacts, "artifact",
                  json_pack("{so ss}", "path", json_text(path), "data", data));
}

void measurement_record_coverage(const Measurement *measurement)
{
    const Attempt *attempt = measurement->attempt;
    const CoverageLog *baseline = measurement->variants[attempt->spec->baseline].coverage;
    g_autoptr(GPtrArray) all = records_new(coverage_type());
    EACH(const PlacedVariant, placed, attempt->variants)
        coverage_log_report(measurement->variants[placed_index].coverage, placed->variant->name, baseline,
                            attempt->variants->len == 1, all);
    attempt_record_findings(measurement->attempt, &(Findings){ .coverage = all });
}
