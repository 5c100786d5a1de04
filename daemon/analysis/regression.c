/* The ends' report says what to seek: the first kind of difference that it shows, in the case where that is
 * worst. A later commit is bad if it has that difference, good if it clearly has not, and otherwise skipped.
 * A speed-up comes last, and is sought in the same way. */
#include "daemon/analysis/regression.h"

#include <inttypes.h>
#include <math.h>

/* The places of the variants in a step's report. */
enum { GOOD_VARIANT, TRIED_VARIANT };

typedef struct {
    RegressionKind kind;
    const ReportRow *row; /* in the ends' report; NULL unless it is about a case */
    bool selects;         /* as in a Judgement */
    bool unbuilt;         /* its target does not build */
    const char *counter, *kernel;
} Regression;

static bool is_broken(const ReportRow *row)
{
    return report_row_result(row) <= RESULT_ERROR && parity_is_sound(row->baseline_parity);
}

static bool fails_check(const Report *report, guint place)
{
    return place < report->variants->len && report_variant_fails_check(report->variants->pdata[place]);
}

/* How much worse a ratio of the row's is, as a logarithm, whichever way the metric improves. */
static double harm(const ReportRow *row, double ratio)
{
    return row->better == BETTER_HIGHER ? -log(ratio) : log(ratio);
}

/* A count has no verdict, and a single round no interval. */
static double excess_of_ratio(const Reading *reading, double limit)
{
    if (reading->verdict == VERDICT_NONE)
        return reading->value - limit * reading->baseline;
    if (isnan(reading->low))
        return reading->verdict == VERDICT_SAME ? 0 : reading->ratio - limit;
    if (reading->verdict == VERDICT_SAME || reading->high <= limit)
        return 0;
    return reading->low > limit ? reading->low - limit : NAN;
}

/* How far a metric rose past its limit, under gate.max_increase or gate.max_ratio; NaN if that is not known.
 */
static double excess(const Report *report, const ReportRow *row, const char *counter)
{
    const GateSettings *gate = report->settings->gate;
    const Reading *reading = report_row_reading(row, counter);
    if (!gate || !reading)
        return NAN;
    const CounterLimit *increase = list_find(gate->max_increase, counter),
                       *ratio = list_find(gate->max_ratio, counter);
    double max_increase = limits_increase(row->limits, counter, increase ? increase->limit : NAN),
           max_ratio = limits_ratio(row->limits, counter, ratio ? ratio->limit : NAN);
    return fmax(reading->value - reading->baseline - max_increase,
                isnan(max_ratio) ? NAN : excess_of_ratio(reading, max_ratio));
}

static const char *risen_counter(const Report *report, const ReportRow *row)
{
    const GateSettings *gate = report->settings->gate;
    if (!gate)
        return NULL;
    const GPtrArray *lists[] = { gate->max_increase, gate->max_ratio,
                                 row->limits ? row->limits->max_increase : NULL,
                                 row->limits ? row->limits->max_ratio : NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!lists[i])
            continue;
        EACH(const CounterLimit, limit, lists[i])
            if (excess(report, row, limit->metric) > 0)
                return limit->metric;
    }
    return NULL;
}

/* With the whole interval past the limit, if there is one. */
static bool is_too_slow(const Report *report, const ReportRow *row)
{
    const GateSettings *gate = report->settings->gate;
    return gate && report_row_result(row) == RESULT_SLOWER &&
           fmin(harm(row, row->low), harm(row, row->high)) >
               log(limits_regression(row->limits, gate->max_regression));
}

/* Cases may have limits of their own, so one that is past its limit comes before any that is not. */
static bool is_slower(const Report *report, const ReportRow *row, const ReportRow *other)
{
    if (is_too_slow(report, row) != is_too_slow(report, other))
        return is_too_slow(report, row);
    return harm(row, row->ratio) > harm(other, other->ratio);
}

/* A broken case; or else the slowest, unless a counter failed the gate and its time did not; or NULL. */
static const ReportRow *find_worst(const Report *report, bool accepted)
{
    const ReportRow *slowest = NULL, *risen = NULL;
    EACH(const ReportRow, row, report->cases) {
        if (row->accepted != accepted)
            continue;
        if (is_broken(row))
            return row;
        if (report_row_result(row) == RESULT_SLOWER && (!slowest || is_slower(report, row, slowest)))
            slowest = row;
        if (!risen && risen_counter(report, row))
            risen = row;
    }
    return risen && !(slowest && is_too_slow(report, slowest)) ? risen : slowest;
}

/* An intended change is sought only if there is no other. */
static const ReportRow *worst_row(const Report *report)
{
    const ReportRow *row = find_worst(report, false);
    return row ? row : find_worst(report, true);
}

/* The case that gained most; or NULL. A speed-up does not explain a gate that failed. */
static const ReportRow *best_row(const Report *report)
{
    const ReportRow *best = NULL;
    EACH(const ReportRow, row, report->cases)
        if (report_row_result(row) == RESULT_FASTER &&
            (!best || harm(row, row->ratio) < harm(best, best->ratio)))
            best = row;
    return report->gate == GATE_FAIL ? NULL : best;
}

/* One whose gate is that, of any name if `name` is NULL; or NULL. */
static const KernelChange *find_kernel(const Report *report, const char *name, Gate gate)
{
    for (guint i = 0; report->kernels && i < report->kernels->len; i++) {
        const KernelChange *kernel = report->kernels->pdata[i];
        if (kernel->gate == gate && (!name || streq(kernel->name, name)))
            return kernel;
    }
    return NULL;
}

/* A kernel that grew past its limit, unless the worst row, which may be NULL, fails the gate itself. */
static const KernelChange *find_grown(const Report *report, const ReportRow *worst)
{
    bool fails = worst && !worst->accepted &&
                 (is_broken(worst) || is_too_slow(report, worst) || risen_counter(report, worst));
    return fails ? NULL : find_kernel(report, NULL, GATE_FAIL);
}

BisectionEnds *regression_find_ends(const Report *report)
{
    const ReportRow *worst = worst_row(report);
    const KernelChange *grown = find_grown(report, worst);
    if (!worst)
        worst = best_row(report);
    const char *suspect = worst ? worst->variant : NULL;
    if (grown)
        suspect = grown->variant;
    BisectionEnds ends = { .job = report->job,
                           .sweep = report->members > 0,
                           .worst_case = worst ? worst->name : NULL };
    EACH(const ReportVariant, variant, report->variants) {
        bool blamed = suspect ? streq(variant->name, suspect) : variant->role == ROLE_CANDIDATE;
        if (variant->role == ROLE_BASELINE) {
            ends.good = variant->revision;
        } else if (blamed && !ends.bad) {
            ends.bad = variant->revision;
            ends.variant = variant->name;
        } else {
            continue;
        }
        ends.dirty = ends.dirty || variant->dirty;
    }
    return bisection_ends_copy(&ends);
}

static bool lacks_a_build(const Report *report, const ReportRow *row)
{
    const ReportTarget *target = list_find(report->targets, row->target);
    return target && target->errors->len > 0;
}

static Regression find_regression(const Report *ends)
{
    if (fails_check(ends, TRIED_VARIANT) && !fails_check(ends, GOOD_VARIANT))
        return (Regression){ .kind = REGRESSION_CHECK };
    const ReportRow *row = worst_row(ends);
    const KernelChange *grown = find_grown(ends, row);
    if (grown)
        return (Regression){ .kind = REGRESSION_KERNEL, .kernel = grown->name };
    if (!row && best_row(ends))
        return (Regression){ .kind = REGRESSION_FASTER, .row = best_row(ends), .selects = true };
    if (!row)
        return (Regression){ .kind = REGRESSION_NONE };
    Regression regression = {
        .kind = REGRESSION_SLOWER, .row = row, .selects = true, .unbuilt = lacks_a_build(ends, row)
    };
    if (!is_too_slow(ends, row))
        regression.counter = risen_counter(ends, row);
    if (is_broken(row)) {
        regression.kind = REGRESSION_PARITY;
        regression.selects = !streq(row->benchmark, "harness");
    } else if (regression.counter) {
        regression.kind = REGRESSION_COUNTER;
    }
    return regression;
}

/* Why a commit with no regression cannot be called good; or NULL. */
static char *find_doubt(const Report *report)
{
    EACH(const ReportRow, row, report->cases) {
        if (report_row_result(row) == RESULT_UNSURE)
            return g_strdup_printf("%s is unsure, at %.2f×", row->name, row->ratio);
        if (report_row_result(row) <= RESULT_UNTIMED && !parity_is_sound(row->baseline_parity))
            return g_strdup_printf("%s does not work on the good one either", row->name);
    }
    if (fails_check(report, GOOD_VARIANT))
        return g_strdup("the good one fails its check");
    return report->gate != GATE_PASS && report->reasons->len ? g_strdup(report->reasons->pdata[0]) : NULL;
}

/* The row that would show it, or NULL. */
static const ReportRow *find_row(const Regression *regression, const Report *report)
{
    if (!regression->row)
        return NULL;
    /* A case's name can select others too, since it is used as a glob. */
    const ReportRow *named = list_find(report->cases, regression->row->name);
    if (named || regression->kind != REGRESSION_PARITY || (regression->selects && !regression->row->target))
        return named;
    /* A harness or a target that crashes has one row, under its own name. One that runs has its cases'. */
    const ReportRow *worst = worst_row(report);
    if (worst && is_broken(worst))
        return worst;
    return report->cases->len ? report->cases->pdata[0] : NULL;
}

/* A commit that makes less than a quarter of the whole change is not the one that is sought. `sought` is the
 * ends' row. */
static StepResult judge_speed(const ReportRow *row, const ReportRow *sought)
{
    double whole = log(sought->ratio), share = log(row->ratio) / whole;
    Result result = report_row_result(row);
    if (result == report_row_result(sought) && share > 0.25)
        return STEP_BAD;
    bool is_short = log(row->low) / whole < 1 && log(row->high) / whole < 1 && share < 0.5;
    return result == RESULT_SAME || is_short ? STEP_GOOD : STEP_SKIPPED;
}

/* Kernels that are as the good commit has them are not listed. */
static StepResult judge_kernel(const Report *report, const char *name)
{
    if (find_kernel(report, name, GATE_FAIL))
        return STEP_BAD;
    const DeviceCode *code =
        report->device_code && report->device_code->len ? report->device_code->pdata[0] : NULL;
    bool was_read = code && code->identical != MAYBE_UNKNOWN;
    return was_read && !find_kernel(report, name, GATE_INCOMPLETE) ? STEP_GOOD : STEP_SKIPPED;
}

static StepResult judge_step(const Regression *regression, const Report *report, const ReportRow *row)
{
    if (report->state != JOB_DONE)
        return STEP_SKIPPED;
    if (regression->kind == REGRESSION_CHECK)
        return fails_check(report, TRIED_VARIANT) ? STEP_BAD : STEP_GOOD;
    if (regression->kind == REGRESSION_KERNEL)
        return judge_kernel(report, regression->kernel);
    if (!row || (lacks_a_build(report, row) && !regression->unbuilt))
        return STEP_SKIPPED;
    if (regression_is_of_speed(regression->kind))
        return judge_speed(row, regression->row);
    if (regression->kind == REGRESSION_PARITY && is_broken(row))
        return STEP_BAD;
    if (regression->kind == REGRESSION_PARITY)
        return parity_is_sound(row->parity) ? STEP_GOOD : STEP_SKIPPED;
    double over = excess(report, row, regression->counter);
    if (isnan(over))
        return STEP_SKIPPED;
    return over > 0 ? STEP_BAD : STEP_GOOD;
}

Judgement *regression_judge(const Report *ends, const Report *report, GError **error)
{
    if (ends->state != JOB_DONE)
        return fail_null(error, ERROR_FAILED, "the two ends cannot be compared (job %" PRId64 "): %s",
                         ends->job, ends->error ? ends->error->message : job_state_names[ends->state]);
    Regression regression = find_regression(ends);
    const ReportRow *row = find_row(&regression, report);
    g_autofree char *doubt = regression.kind == REGRESSION_NONE ? find_doubt(ends) : NULL;
    BisectionStep step = { .job = report->job, .result = STEP_BAD, .ratio = row ? row->ratio : NAN };
    if (report->job != ends->job)
        step.result = judge_step(&regression, report, row);
    else if (regression.kind == REGRESSION_NONE)
        step.result = doubt ? STEP_SKIPPED : STEP_GOOD;
    if (regression.kind == REGRESSION_FASTER && step.result != STEP_SKIPPED)
        step.result = step.result == STEP_BAD ? STEP_FASTER : STEP_UNCHANGED;
    /* A counter's steps have one round, and so a detail about their time. */
    if (report->error)
        step.detail = report->error->message;
    else if (row && !regression.counter)
        step.detail = row->detail;
    return judgement_copy(&(Judgement){ .kind = regression.kind,
                                        .case_name = regression.row ? regression.row->name : NULL,
                                        .ratio = regression.row ? regression.row->ratio : NAN,
                                        .doubt = doubt,
                                        .kernel = (char *)regression.kernel,
                                        .counter = (char *)regression.counter,
                                        .selects = regression.selects,
                                        .step = &step });
}
