#include "daemon/runner/passes/profile/subject.h"

#include <math.h>

#include "daemon/runner/workloads/kind.h"

enum { BLOCKS = 8, ROUNDS_A_LOOK = 6, MOST_GAINS = 5 };
/* A sample costs some microseconds, and more of them in a round would add little to what rounds can tell. */
static const double shortest_period_ns = 50e3, most_samples = 2500;
/* How long the slowest variant runs in a round. The smaller the change, the more samples it takes to place.
 */
static const double longest_turn_ns = 45e6, shortest_turn_ns = 20e6, change_for_longest = 0.05;
static const double longest_whole_turn_ns = 200e6;
static const double plain_change = 0.25, warm_up_ns = 2e6;

static void subject_free(void *data)
{
    Subject *subject = data;
    for (guint i = 0; i < subject->results->len; i++)
        stack_samples_free(subject->samples[i]);
    g_ptr_array_unref(subject->results);
    g_free(subject);
}

static bool is_wanted(const VariantResult *result)
{
    ProfileScope scope = result->placed->attempt->spec->measure.profile;
    return result_is_compared(result) && result_is_sound(result) && result->estimate.rounds &&
           (scope == PROFILE_ALL || (scope == PROFILE_CHANGED && verdict_is_change(&result->estimate)));
}

/* Slower comes before faster, and that before the rest. */
static double severity_of(const VariantResult *result)
{
    double size = 1 - exp(-fabs(log(result->estimate.ratio)));
    if (!verdict_is_change(&result->estimate))
        return size;
    return size + (result->estimate.verdict == VERDICT_SLOWER ? 2 : 1);
}

/* Returns the time of one call on each variant, with its repeats. */
static double choose_repeats(Subject *subject, double slowest_ns)
{
    const VariantResult *baseline = subject->results->pdata[0];
    double all_ns = 0;
    subject->repeats[0] = 1;
    for (guint i = 1; i < subject->results->len; i++) {
        const VariantResult *result = subject->results->pdata[i];
        subject->repeats[i] = (int64_t)(slowest_ns / fmax(result->call_ns, baseline->call_ns));
        subject->repeats[0] = MAX(subject->repeats[0], subject->repeats[i]);
        all_ns += (double)subject->repeats[i] * result->call_ns;
    }
    return all_ns + (double)subject->repeats[0] * baseline->call_ns;
}

void subject_plan(Subject *subject, double startup_ns)
{
    double slowest_ns = 0, smallest_change = INFINITY;
    int64_t timed_calls = 0;
    EACH(const VariantResult, result, subject->results) {
        slowest_ns = fmax(slowest_ns, result->call_ns);
        timed_calls = MAX(timed_calls,
                          result->latest_round.calls * result->latest_round.blocks_ns[TIME_COMPLETED]->len);
        if (result_index == 0)
            continue;
        smallest_change = fmin(smallest_change, fabs(log(result->estimate.ratio)));
        subject->severity = fmax(subject->severity, severity_of(result));
    }
    double turn_ns = longest_turn_ns * change_for_longest / fmax(smallest_change, change_for_longest);
    double cheap_ns = fmin((startup_ns + subject->case_result->setup_ns) / 4, 2 * longest_turn_ns);
    double calls = ceil(fmax(turn_ns, fmax(cheap_ns, shortest_turn_ns)) / slowest_ns);
    /* The rounds found how many calls it takes to have the rare slow ones among them. */
    if (subject->case_result->conduct.by_totals)
        calls = fmax(calls, (double)timed_calls);
    const PlacedVariant *placed = case_result_baseline(subject->case_result)->placed;
    subject->is_plain = smallest_change >= log1p(plain_change);
    subject->blocks = (int64_t)fmin(calls, BLOCKS);
    subject->block_calls = (int64_t)round(calls / (double)subject->blocks);
    subject->warm_up_calls =
        workload_kind(placed)->whole_process ? 0 : (int64_t)ceil(warm_up_ns / slowest_ns);
    subject->period_ns = (int64_t)fmin(fmax(shortest_period_ns, calls * slowest_ns / most_samples), 10e6);
    subject->round_ns = subject->case_result->setup_ns + calls * choose_repeats(subject, slowest_ns);
}

void subject_fit(Subject *subject, double whole_call_ns)
{
    subject->warm_up_calls = MIN(subject->warm_up_calls, (int64_t)ceil(2 * warm_up_ns / whole_call_ns));
    if (subject->case_result->conduct.by_totals)
        return;
    double block_calls = ceil(longest_whole_turn_ns / (double)subject->blocks / whole_call_ns);
    subject->block_calls = MIN(subject->block_calls, (int64_t)block_calls);
}

static int worst_first(const void *first, const void *second)
{
    double a = (*(const Subject *const *)first)->severity, b = (*(const Subject *const *)second)->severity;
    return (a < b) - (a > b);
}

static bool is_gain(const Subject *subject)
{
    EACH(const VariantResult, result, subject->results)
        if (result_index > 0 && result->estimate.verdict != VERDICT_FASTER)
            return false;
    return true;
}

/* Many gains mostly share their causes, and block nothing, so they are not worth the wait. */
static void leave_out_gains(GPtrArray *subjects)
{
    guint gains = 0;
    EACH(Subject, subject, subjects)
        if (is_gain(subject) && ++gains > MOST_GAINS)
            subject_give_up(subject,
                            "not profiled: only the five largest gains are, unless measure.profile is all");
    EACH(Subject, subject, subjects)
        subject->has_one_look = gains > MOST_GAINS && is_gain(subject);
}

GPtrArray *subjects_choose(const Measurement *measurement)
{
    GPtrArray *subjects = g_ptr_array_new_with_free_func(subject_free);
    EACH(CaseResult, case_result, measurement->cases) {
        g_autoptr(GPtrArray) results = g_ptr_array_new();
        g_ptr_array_add(results, case_result_baseline(case_result));
        EACH_RESULT(result, case_result)
            if (is_wanted(result))
                g_ptr_array_add(results, result);
        if (results->len == 1 || !result_was_timed(case_result_baseline(case_result)))
            continue;
        Subject *subject = g_new0(Subject, 1);
        *subject =
            (Subject){ .case_result = case_result, .results = g_steal_pointer(&results), .is_open = true };
        for (guint i = 0; i < subject->results->len; i++)
            subject->samples[i] = stack_samples_new();
        subject_plan(subject, 0);
        g_ptr_array_add(subjects, subject);
    }
    g_ptr_array_sort(subjects, worst_first);
    if (measurement->attempt->spec->measure.profile != PROFILE_ALL)
        leave_out_gains(subjects);
    return subjects;
}

guint subject_next_look(const Subject *subject)
{
    guint next = (subject->rounds / ROUNDS_A_LOOK + 1) * ROUNDS_A_LOOK;
    return subject->is_plain ? next : MAX(next, 2 * ROUNDS_A_LOOK);
}

void subject_give_up(Subject *subject, const char *why)
{
    subject->is_open = false;
    EACH(VariantResult, result, subject->results) {
        if (result_index == 0 || result->profile)
            continue;
        result->profile = row_profile_new();
        result->profile->why = g_strdup(why);
    }
}
