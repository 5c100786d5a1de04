#include "daemon/runner/job/case_result.h"

#include <math.h>

#include "daemon/runner/fence/footprint.h"
#include "schema/util/robust.h"

Trial *trial_new(const Run *run, Case *id)
{
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){ .run = run,
                      .id = id,
                      .legs = g_new0(Leg, run->sides->len),
                      .notes = json_array(),
                      .unsteady = json_object() };
    EACH(const Side, side, run->sides) {
        Leg *leg = &trial->legs[side_index];
        leg->side = side;
        leg->parity = PARITY_MISSING;
        leg->counters = json_object();
        leg->latest_round = json_object();
        leg->device.log_ratios = g_array_new(false, false, sizeof(double));
        leg->figures = json_object();
        leg->units = json_object();
        leg->growths = g_array_new(false, false, sizeof(double));
        leg->spreads = g_array_new(false, false, sizeof(double));
        leg->log_ratios = g_array_new(false, false, sizeof(double));
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            leg->round_ns[metric] = g_array_new(false, false, sizeof(double));
            leg->round_mean_ns[metric] = g_array_new(false, false, sizeof(double));
        }
    }
    return trial;
}

void trial_free(Trial *trial)
{
    if (!trial)
        return;
    for (Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++) {
        g_free(leg->detail);
        leg_dispute(leg, NULL);
        g_free(leg->untimed);
        g_free(leg->advice);
        g_free(leg->conduct.gain_doubt);
        g_free(leg->conduct.changed_inputs);
        json_decref(leg->counters);
        json_decref(leg->names);
        json_decref(leg->latest_round);
        g_array_unref(leg->device.log_ratios);
        json_decref(leg->figures);
        json_decref(leg->units);
        g_array_unref(leg->log_ratios);
        g_array_unref(leg->growths);
        g_array_unref(leg->spreads);
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            g_array_unref(leg->round_ns[metric]);
            g_array_unref(leg->round_mean_ns[metric]);
        }
    }
    case_free(trial->id);
    g_free(trial->target);
    g_free(trial->conduct.restored);
    json_decref(trial->notes);
    json_decref(trial->best);
    json_decref(trial->unsteady);
    g_free(trial->legs);
    g_free(trial);
}

static void drop_timings(Leg *leg)
{
    leg->open = false;
    leg->estimate = leg->device.estimate = (Estimate){ 0 };
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        g_array_set_size(leg->round_ns[metric], 0);
}

void leg_set(Leg *leg, Parity parity, const char *detail)
{
    leg->parity = parity;
    leg->answer = ANSWER_UNKNOWN;
    g_free(leg->detail);
    leg->detail = g_strdup(detail);
    if (leg_is_sound(leg))
        return;
    if (parity == PARITY_ERROR || parity == PARITY_FAILED)
        room_note_failure(leg->side->run->room);
    leg_dispute(leg, NULL);
    drop_timings(leg);
}

void leg_dispute(Leg *leg, GPtrArray *differences)
{
    g_clear_pointer(&leg->dispute, g_ptr_array_unref);
    if (differences && differences->len)
        leg->dispute = g_ptr_array_ref(differences);
}

void leg_doubt(Leg *leg, const char *why)
{
    leg_set(leg, PARITY_UNCHECKED, why);
    leg->in_doubt = true;
    g_free(leg->untimed);
    leg->untimed = g_strdup(why);
    drop_timings(leg);
}

bool leg_absorb(Leg *leg, const GError *problem, const char *context, GError **error)
{
    if (problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_error_copy(problem));
        return false;
    }
    g_autofree char *detail = g_strconcat(context, problem->message, NULL);
    static const Parity parities[] = {
        [CASE_BROKE] = PARITY_ERROR, [CASE_SKIPPED] = PARITY_SKIPPED, [CASE_MISSING] = PARITY_MISSING
    };
    leg_set(leg, parities[problem->code], *detail ? detail : NULL);
    return true;
}

double leg_median_ns(const Leg *leg, TimeMetric metric)
{
    const GArray *rounds = leg->round_ns[metric];
    if (rounds->len == 0 || leg_why_withdrawn(leg, metric))
        return NAN;
    return robust_median((const double *)(void *)rounds->data, rounds->len);
}

void trial_withdraw(Trial *trial, Leg *leg, TimeMetric metric, const char *why)
{
    if (leg_why_withdrawn(leg, metric))
        return;
    json_set_text(leg->counters, time_metric_names[metric], why);
    for (Leg *other = trial->legs; other < trial->legs + trial->run->sides->len; other++) {
        if (other != leg && leg != trial_baseline(trial))
            continue;
        if (metric == TIME_DEVICE) {
            other->device.estimate = (Estimate){ 0 };
            g_array_set_size(other->device.log_ratios, 0);
        }
        if (metric == trial->run->spec->measure.metric) {
            other->open = false;
            other->estimate = (Estimate){ 0 };
            json_decref(g_steal_pointer(&trial->best));
        }
    }
}

void trial_check_streams(Trial *trial, Leg *leg, bool other_streams)
{
    if (other_streams && side_has_context(leg->side))
        trial_withdraw(trial, leg, TIME_EVENT,
                       "some work ran on another stream than the events are on: use device_ns");
}

bool trial_keep_open(Trial *trial)
{
    guint count = trial->run->sides->len;
    bool wanted = false;
    for (Leg *leg = trial->legs; leg < trial->legs + count; leg++)
        wanted = wanted || (leg->open && side_is_gated(leg->side));
    if (wanted && trial_baseline(trial)->open)
        return true;
    for (Leg *leg = trial->legs; leg < trial->legs + count; leg++) {
        if (!leg_is_sound(trial_baseline(trial)))
            leg->estimate = leg->device.estimate = (Estimate){ 0 };
        leg->open = false;
    }
    return false;
}

void trial_note(Trial *trial, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    json_append_once(trial->notes, note);
}

char *trial_outcome_path(const Trial *trial, const Leg *leg)
{
    return g_strdup_printf("%s/%06u-%02u", trial->run->scratch_dir, trial->position, leg->side->position);
}

ParityRule trial_rule(const Trial *trial, const char *reference_name, const char *name)
{
    const Spec *spec = trial->run->spec;
    return (ParityRule){ .rtol = spec->parity.rtol,
                         .atol = spec->parity.atol,
                         .reference_name = reference_name ? reference_name : "expected",
                         .other_name = name,
                         .is_expectation = !reference_name,
                         .ignored = trial->unsteady };
}

bool trial_revive_worker(Run *run, const Side *side, Worker **worker, GError **error)
{
    if (worker_is_usable(*worker))
        return true;
    worker_free(*worker);
    *worker = worker_start(run, side, PASS_VERIFY, 0, error);
    return *worker && worker_await(*worker, error);
}

void trial_send_restore(const Trial *trial, Worker *worker)
{
    const Side *side = worker_side(worker);
    if (trial->conduct.restored && !side_is_command(side) && !trial->legs[side->position].untimed)
        worker_send(worker, "restore", trial->conduct.restored, NULL);
}

void trial_send_conduct(const Trial *trial, Worker *worker)
{
    trial_send_restore(trial, worker);
    if (trial->conduct.counts_reading)
        worker_count_reading(worker);
}

json_t *trial_call(const Trial *trial, Worker *worker, int64_t calls, const char *path, double *took_ns,
                   GError **error)
{
    int64_t known_ns = 0;
    for (guint i = 0; i < trial->run->sides->len; i++)
        known_ns = MAX(known_ns, trial->legs[i].verify_ns);
    int64_t limit_ns = trial_hang_limit_ns(trial, known_ns);
    double total_ns[TIME_N_METRICS];

    worker_send_open(worker, trial->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return NULL;
    trial_send_restore(trial, worker);
    footprint_mark_call(worker_side(worker), true);
    worker_send_run(worker, 0, calls);
    int64_t further_ns = 2 * (calls - 1) * (int64_t)trial_baseline(trial)->call_ns;
    bool called = worker_receive_times(worker, limit_ns + further_ns, total_ns, error);
    footprint_mark_call(worker_side(worker), false);
    if (!called)
        return NULL;
    if (took_ns)
        *took_ns = total_ns[TIME_COMPLETED];
    worker_send(worker, "close", path, NULL);
    return worker_receive_remarks(worker, limit_ns, error);
}

int64_t run_hang_limit_ns(const Run *run, int64_t known_ns)
{
    const int64_t blind_ns = 600 * SECOND_NS, least_ns = 60 * SECOND_NS;
    const Spec *spec = run->spec;
    if (spec->measure.case_timeout_ns)
        return spec->measure.case_timeout_ns;
    if (!known_ns)
        return blind_ns;
    /* Under a short job timeout, a hang must still leave time for the other cases. */
    int64_t floor_ns = MIN(least_ns, spec->timeout_ns / 4), ceiling_ns = MAX(blind_ns, 10 * known_ns);
    return CLAMP(100 * known_ns, floor_ns, ceiling_ns);
}
