#include "client/lib/regression.h"

#include <math.h>

#include "schema/report.h"

const char *const regression_names[] = { NULL, "check", "parity", "counter", "slower" };

static bool is_sound(const char *parity)
{
    return streq(parity, "passed") || streq(parity, "unchecked");
}

static bool is_broken(const json_t *row)
{
    return report_result(row) <= RESULT_ERROR && is_sound(json_get_text(row, "baseline_parity"));
}

static bool fails_check(const json_t *report, size_t position)
{
    const json_t *variant = json_array_get(json_object_get(report, "variants"), position);
    return streq(json_get_text(json_object_get(variant, "check"), "status"), "failed");
}

/* How much worse, as a logarithm, whichever way the metric improves. */
static double harm(const json_t *row, const char *member)
{
    return log(json_get_number(row, member)) * (streq(json_get_text(row, "better"), "higher") ? -1 : 1);
}

static json_t *gate_setting(const json_t *report, const char *key)
{
    return json_object_get(json_object_get(json_object_get(report, "settings"), "gate"), key);
}

/* How far a counter rose past its limit; NaN if it was not measured. */
static double excess(const json_t *report, const json_t *row, const char *counter)
{
    const json_t *figure = json_object_get(json_object_get(row, "metrics"), counter);
    return json_get_number(figure, "value") - json_get_number(figure, "baseline") -
           json_get_number(gate_setting(report, "max_increase"), counter);
}

static const char *risen_counter(const json_t *report, const json_t *row)
{
    const char *counter;
    json_t *limit;
    json_object_foreach(gate_setting(report, "max_increase"), counter, limit)
        if (excess(report, row, counter) > 0)
            return counter;
    return NULL;
}

/* With the whole interval past the limit. */
static bool is_too_slow(const json_t *report, const json_t *row)
{
    return report_result(row) == RESULT_SLOWER &&
           fmin(harm(row, "low"), harm(row, "high")) >
               log(json_number_value(gate_setting(report, "max_regression")));
}

static const json_t *find_worst(const json_t *report, bool accepted)
{
    const json_t *worst = NULL, *risen = NULL, *row;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row) {
        if (json_get_bool(row, "accepted") != accepted)
            continue;
        if (is_broken(row))
            return row;
        if (report_result(row) == RESULT_SLOWER && (!worst || harm(row, "ratio") > harm(worst, "ratio")))
            worst = row;
        if (!risen && risen_counter(report, row))
            risen = row;
    }
    return risen && !(worst && is_too_slow(report, worst)) ? risen : worst;
}

/* An intended change is sought only if there is no other. */
const json_t *regression_worst_row(const json_t *report)
{
    const json_t *row = find_worst(report, false);
    return row ? row : find_worst(report, true);
}

static bool lacks_a_build(const json_t *report, const json_t *row)
{
    const json_t *target;
    size_t index;
    json_array_foreach(json_object_get(report, "targets"), index, target)
        if (json_object_size(json_object_get(target, "errors")) &&
            streq(json_get_text(target, "name"), json_get_text(row, "target")))
            return true;
    return false;
}

Regression regression_find(const json_t *report)
{
    if (fails_check(report, 1) && !fails_check(report, 0))
        return (Regression){ .kind = REGRESSION_CHECK };
    const json_t *row = regression_worst_row(report);
    if (!row)
        return (Regression){ .kind = REGRESSION_NONE };
    const char *counter = is_too_slow(report, row) ? NULL : risen_counter(report, row);
    return (Regression){ is_broken(row) ? REGRESSION_PARITY
                         : counter      ? REGRESSION_COUNTER
                                        : REGRESSION_SLOWER,
                         row, !is_broken(row) || !streq(json_get_text(row, "benchmark"), "harness"),
                         lacks_a_build(report, row), counter };
}

char *regression_doubt(const json_t *report)
{
    const json_t *row;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row) {
        if (report_result(row) == RESULT_UNSURE)
            return g_strdup_printf("%s is unsure, at %.2f×", json_get_text(row, "case"),
                                   json_get_number(row, "ratio"));
        if (report_result(row) <= RESULT_UNTIMED && !is_sound(json_get_text(row, "baseline_parity")))
            return g_strdup_printf("%s does not work on the good one either", json_get_text(row, "case"));
    }
    if (fails_check(report, 0))
        return g_strdup("the good one fails its check");
    if (streq(json_get_text(report, "gate"), "pass"))
        return NULL;
    return g_strdup(json_text_at(json_object_get(report, "reasons"), 0));
}

const json_t *regression_row(const Regression *regression, const json_t *report)
{
    const json_t *rows = json_object_get(report, "cases"), *row;
    const char *name = json_get_text(regression->row, "case");
    size_t index;
    /* A case's name can select others too, since it is used as a glob. */
    json_array_foreach(rows, index, row)
        if (streq(json_get_text(row, "case"), name))
            return row;
    /* A harness or a target that crashes has one row, under its own name. One that runs has its cases'. */
    if (regression->kind != REGRESSION_PARITY ||
        (regression->selects && !json_get_text(regression->row, "target")))
        return NULL;
    return is_broken(regression_worst_row(report)) ? regression_worst_row(report) : json_array_get(rows, 0);
}

/* A commit that is slower by less than a quarter of the whole change is not the one that is sought. */
StepResult regression_judge(const Regression *regression, const json_t *report)
{
    const json_t *row = regression_row(regression, report);
    if (!streq(json_get_text(report, "state"), "done"))
        return STEP_SKIPPED;
    if (regression->kind == REGRESSION_CHECK)
        return fails_check(report, 1) ? STEP_BAD : STEP_GOOD;
    if (!row || (lacks_a_build(report, row) && !regression->unbuilt))
        return STEP_SKIPPED;
    if (regression->kind == REGRESSION_PARITY)
        return is_broken(row) ? STEP_BAD : is_sound(json_get_text(row, "parity")) ? STEP_GOOD : STEP_SKIPPED;
    if (regression->kind == REGRESSION_COUNTER) {
        double over = excess(report, row, regression->counter);
        return isnan(over) ? STEP_SKIPPED : over > 0 ? STEP_BAD : STEP_GOOD;
    }
    double whole = harm(regression->row, "ratio");
    if (report_result(row) == RESULT_SLOWER && harm(row, "ratio") > whole / 4)
        return STEP_BAD;
    bool clear = report_result(row) == RESULT_SAME ||
                 (harm(row, "low") < whole && harm(row, "high") < whole && harm(row, "ratio") < whole / 2);
    return clear ? STEP_GOOD : STEP_SKIPPED;
}
