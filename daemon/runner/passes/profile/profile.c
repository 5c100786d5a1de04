#include "daemon/runner/passes/profile/profile.h"

#include "daemon/runner/passes/profile/explain.h"
#include "daemon/runner/passes/profile/turns.h"
#include "schema/util/text.h"

enum { FEWEST_ROUNDS = 4 };
/* A job's minute, less what explaining takes after the last round. */
static const int64_t longest_ns = 56 * SECOND_NS;

typedef struct {
    GPtrArray *subjects;
    Profilers profilers;
    Places *places[SPEC_MAX_VARIANTS];
    bool has_workers;
    uint32_t round;
    double startup_ns; /* of the latest workers */
} Profiling;

static void stop_workers(Profiling *profiling)
{
    worker_set_stop(profiling->profilers.worker_set);
    profiling->has_workers = false;
}

static bool start_workers(Profiling *profiling, GError **error)
{
    Profilers *profilers = &profiling->profilers;
    bool wanted[SPEC_MAX_VARIANTS] = { false };
    EACH(const Subject, subject, profiling->subjects)
        EACH(const VariantResult, result, subject->results)
            wanted[result->placed->position] |= subject->is_open;
    EACH(const PlacedVariant, placed, profilers->worker_set->attempt->variants) {
        if (wanted[placed_index] && !profilers->recorders[placed_index])
            profilers->recorders[placed_index] = recorder_new(placed, error);
        if (wanted[placed_index] && !profilers->recorders[placed_index])
            return false;
    }
    int64_t started_ns = monotonic_ns();
    profiling->has_workers = worker_set_start(profilers->worker_set, wanted, profiling->round, error);
    profiling->startup_ns = (double)(monotonic_ns() - started_ns);
    return profiling->has_workers;
}

/* Ends it with the rounds that it has, or with that reason if they are too few. */
static void finish(const Profiling *profiling, Subject *subject, const char *why)
{
    if (subject->rounds >= FEWEST_ROUNDS) {
        explain_subject(subject, profiling->places);
        explain_save_stacks(subject);
    }
    subject_give_up(subject, why);
}

static void fail_subject(const Profiling *profiling, Subject *subject, const GError *problem)
{
    g_autofree char *why = g_strconcat("the profile failed: ", problem->message, NULL);
    finish(profiling, subject, why);
}

static void run_out_of_time(const Profiling *profiling, Subject *subject)
{
    bool is_worst = subject == profiling->subjects->pdata[0];
    finish(profiling, subject,
           is_worst ? "not profiled: four rounds of it would take more time than a job's profiles get"
                    : "not profiled: the time that a job's profiles get went on worse cases");
}

static double rounds_to_go(const Subject *subject)
{
    return subject_next_look(subject) - subject->rounds;
}

/* Whether its rounds can be had as well as those of the worse cases, which come before it. The worst case
 * that is still open makes do with fewer. */
static bool has_time_for(const Profiling *profiling, const Subject *subject)
{
    double rounds = rounds_to_go(subject), needed_ns = rounds * subject->round_ns;
    bool is_first = true;
    EACH(const Subject, worse, profiling->subjects) {
        if (worse == subject)
            break;
        if (!worse->is_open)
            continue;
        is_first = false;
        rounds = MAX(rounds, rounds_to_go(worse));
        needed_ns += rounds_to_go(worse) * worse->round_ns;
    }
    if (is_first) {
        rounds = MAX(FEWEST_ROUNDS - (int)subject->rounds, 1);
        needed_ns = rounds * subject->round_ns;
    }
    needed_ns += (rounds - profiling->has_workers) * profiling->startup_ns;
    /* Better to start fewer than to leave them half done. */
    double caution = subject->rounds || is_first ? 1 : 1.15;
    return caution * needed_ns < (double)(profiling->profilers.deadline_ns - monotonic_ns());
}

static void take_round(Profiling *profiling, Subject *subject)
{
    g_autoptr(GError) problem = NULL;
    guint look = subject_next_look(subject);
    if (subject->rounds == 0)
        subject_plan(subject, profiling->startup_ns / profiling->subjects->len);
    if (!turns_take(&profiling->profilers, subject, &problem)) {
        stop_workers(profiling);
        if (monotonic_ns() >= profiling->profilers.deadline_ns)
            run_out_of_time(profiling, subject);
        else if (subject->has_failed)
            fail_subject(profiling, subject, problem);
        subject->has_failed = true;
        return;
    }
    bool may_go_on = look < PROFILE_MAX_ROUNDS && !subject->has_one_look;
    if (subject->rounds < look || (explain_subject(subject, profiling->places) && may_go_on))
        return;
    explain_save_stacks(subject);
    subject->is_open = false;
}

/* Returns whether any case is still open. */
static bool run_round(Profiling *profiling)
{
    g_autoptr(GError) start_problem = NULL;
    bool goes_on = false;
    EACH(Subject, subject, profiling->subjects) {
        if (subject->is_open && !has_time_for(profiling, subject))
            run_out_of_time(profiling, subject);
        if (!subject->is_open)
            continue;
        if (!start_problem && (profiling->has_workers || start_workers(profiling, &start_problem)))
            take_round(profiling, subject);
        else
            fail_subject(profiling, subject, start_problem);
        goes_on = goes_on || subject->is_open;
    }
    stop_workers(profiling);
    return goes_on;
}

bool profile_pass(Measurement *measurement, Watch *watch)
{
    Attempt *attempt = measurement->attempt;
    g_autoptr(GPtrArray) subjects = subjects_choose(measurement);
    if (subjects->len == 0)
        return false;
    if (watch_is_exclusive(watch)) {
        EACH(Subject, subject, subjects)
            subject_give_up(subject,
                            "not profiled: the GPU is in exclusive mode, so the variants cannot take turns");
        return true;
    }
    guint count = 0;
    EACH(const Subject, subject, subjects)
        count += subject->is_open;
    attempt_progress(attempt, "profiling %u case%s", count, plural(count));
    g_autoptr(GHashTable) symbols = entries_symbols_new();
    g_auto(WorkerSet) worker_set = { 0 };
    /* It does not wait for the GPU to be clear: samples of the host would not show a stranger there. */
    worker_set_init(&worker_set, measurement, NULL, &for_profiling);
    /* Profiles must not be why the job times out. */
    int64_t allowed_ns = MIN(longest_ns, (attempt->deadline_ns - monotonic_ns()) / 2);
    Profiling profiling = { subjects, .profilers = { .worker_set = &worker_set,
                                                     .symbols = symbols,
                                                     .deadline_ns = monotonic_ns() + allowed_ns } };
    EACH(const PlacedVariant, placed, attempt->variants)
        profiling.places[placed_index] =
            places_new(attempt_variant(attempt, attempt->spec->baseline), placed);
    measurement->load_deadline_ns = profiling.profilers.deadline_ns;
    while (run_round(&profiling))
        profiling.round++;
    measurement->load_deadline_ns = 0;
    for (guint i = 0; i < attempt->variants->len; i++) {
        recorder_free(profiling.profilers.recorders[i]);
        places_free(profiling.places[i]);
    }
    attempt_clear_blame(attempt);
    return true;
}
