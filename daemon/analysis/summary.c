#include "daemon/analysis/summary.h"

#include <math.h>

struct Summary {
    ReportSummary *counts; /* until the end, each mean's ratio is the sum of its logarithms */
    GHashTable *reasons;   /* those of `counts`, by their text */
};

Summary *summary_new(void)
{
    Summary *summary = g_new(Summary, 1);
    *summary = (Summary){ report_summary_new(), g_hash_table_new(g_str_hash, g_str_equal) };
    return summary;
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    g_hash_table_unref(summary->reasons);
    report_summary_free(summary->counts);
    g_free(summary);
}

/* Details read "kind of reason: particulars". */
static void count_reason(Summary *summary, const char *detail)
{
    g_autofree char *kind = g_strndup(detail, strcspn(detail, ":"));
    ReasonCount *reason = g_hash_table_lookup(summary->reasons, kind);
    if (!reason) {
        reason = reason_count_new();
        reason->reason = g_steal_pointer(&kind);
        g_ptr_array_add(summary->counts->reasons, reason);
        g_hash_table_insert(summary->reasons, reason->reason, reason);
    }
    reason->count++;
}

static void count_ratio(GPtrArray *means, const ReportRow *row)
{
    GeometricMean *mean = list_find(means, row->variant);
    if (!mean) {
        mean = geometric_mean_new();
        *mean = (GeometricMean){ .variant = g_strdup(row->variant) };
        g_ptr_array_add(means, mean);
    }
    mean->ratio += log(row->ratio);
    mean->cases++;
}

void summary_add(Summary *summary, const ReportRow *row)
{
    Result result = report_row_result(row);
    report_summary_add(summary->counts, result);
    summary->counts->unchecked += row->parity == PARITY_UNCHECKED;
    summary->counts->accepted += row->accepted;
    if (result == RESULT_SKIPPED || result == RESULT_MISSING)
        count_reason(summary, row->detail ? row->detail : "no reason given");
    if (isfinite(row->ratio) && (!row->metric || metric_is_main_time(row->metric)))
        count_ratio(summary->counts->geometric_mean, row);
}

const ReportSummary *summary_finish(Summary *summary)
{
    EACH(GeometricMean, mean, summary->counts->geometric_mean)
        mean->ratio = exp(mean->ratio / (double)mean->cases);
    return summary->counts;
}
