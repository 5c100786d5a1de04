#include "client/render/values.h"

#include <inttypes.h>
#include <math.h>

char *values_revision(const char *revision, bool dirty)
{
    return revision ? g_strdup_printf("%.10s%s", revision, dirty ? "+" : "") : NULL;
}

static int decimals_for(double ratio)
{
    if (ratio >= 10)
        return ratio >= 100 ? 0 : 1;
    return ratio >= 0.1 ? 2 : (int)ceil(-log10(ratio)) + 1;
}

char *values_ratio(double ratio, double low, double high)
{
    if (isnan(ratio))
        return NULL;
    int digits = decimals_for(ratio);
    if (isnan(low) || isnan(high))
        return g_strdup_printf("%.*f×", digits, ratio);
    if (high / ratio > 1000)
        return g_strdup_printf("%.*f× [0, ∞]", digits, ratio);
    return g_strdup_printf("%.*f× [%.*f, %.*f]", digits, ratio, digits, low, digits, high);
}

char *values_plain(const json_t *value)
{
    if (!value || json_is_null(value))
        return NULL;
    return json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_line(value);
}

char *values_change(const FactChange *change)
{
    g_autofree char *before = values_plain(change->before);
    g_autofree char *after = values_plain(change->after);
    return g_strdup_printf("%s: %.60s → %.60s", change->key, before ? before : "(none)",
                           after ? after : "(none)");
}

char *values_phrases(const GPtrArray *phrases)
{
    EACH(const char, phrase, phrases)
        if (strchr(phrase, ','))
            return texts_join(phrases, "; ");
    return texts_join(phrases, ", ");
}

/* Any client can annotate its job, so a result may lack any member. */
static const char *or_blank(const char *text)
{
    return text ? text : "";
}

/* A bisection does not say which setting it went by, and either can limit builds. */
static const char *name_limit(const char *counter)
{
    const Metric *metric = metric_find(counter);
    EACH_METRIC(builds, BUILD_METRICS)
        if (metric == builds)
            return "the gate's limit";
    return metric && !metric->gateable ? "gate.max_ratio" : "gate.max_increase";
}

static void append_regression(GString *text, const Bisection *result)
{
    const char *name = or_blank(result->case_name);
    double own = result->revision_ratio, whole = result->ratio;
    g_autofree char *ratio = values_ratio(isnan(own) ? whole : own, NAN, NAN);
    g_autofree char *in_all = values_ratio(whole, NAN, NAN);
    if (regression_is_of_speed(result->kind))
        g_string_append_printf(text, "%s goes to %s", name, or_blank(ratio));
    else if (result->kind == REGRESSION_COUNTER)
        g_string_append_printf(text, "%s raises %s past %s", name, or_blank(result->counter),
                               name_limit(result->counter));
    else if (result->kind == REGRESSION_KERNEL)
        g_string_append_printf(text, "the kernel %s grows past gate.max_increase", or_blank(result->kernel));
    else if (result->case_name)
        g_string_append_printf(text, "%s fails parity", name);
    else
        g_string_append(text, "the check fails");
    if (regression_is_of_speed(result->kind) && fabs(log(own)) < 0.75 * fabs(log(whole)))
        g_string_append_printf(text, ", of %s in all; bisect from there for the rest", in_all);
}

static char *describe_search(const Bisection *result)
{
    enum { SHOWN_SUSPECTS = 20 };
    const char *good = or_blank(result->good), *bad = or_blank(result->bad);
    if (result->error)
        return g_strconcat("It could not be bisected: ", result->error, NULL);
    if (result->doubt)
        return g_strdup_printf("It could not be told whether %.10s differs from %.10s: %s.", bad, good,
                               result->doubt);
    if (!result->confirmed)
        return g_strdup_printf(
            "Nothing to bisect: side by side, %.10s is neither slower than %.10s, nor faster, nor wrong.",
            bad, good);
    GString *text = g_string_new(result->kind == REGRESSION_FASTER ? "The first faster commit is "
                                                                   : "The first bad commit is ");
    if (result->revision)
        g_string_append_printf(text, "%s (%s): ", result->revision, or_blank(result->subject));
    else
        g_string_append_printf(text, "one of %u, which could not be told apart: ", result->range->len);
    append_regression(text, result);
    EACH(const char, suspect, result->range)
        if (result->range->len > 1 && suspect_index < SHOWN_SUSPECTS)
            g_string_append_printf(text, "%s%.10s", suspect_index ? ", " : ". The suspects are ", suspect);
    g_string_append_c(text, '.');
    const BisectionStep *step = result->revision ? list_find(result->steps, result->revision) : NULL;
    if (step && step->job && regression_is_of_speed(result->kind))
        g_string_append_printf(text, " For causes, see the report of job %" PRId64 ".", step->job);
    return g_string_free(text, false);
}

char *values_bisection(const Bisection *result)
{
    g_autofree char *finding = describe_search(result);
    const char *caveat = " The job's uncommitted changes were left out, and may be the cause.";
    return g_strconcat(finding, result->dirty ? caveat : "", NULL);
}

char *values_blame(const Report *report)
{
    g_autoptr(Bisection) result = bisection_from_json(report->bisect, NULL);
    return result ? values_bisection(result) : NULL;
}
