#include "daemon/runner/job/case_result.h"

#include <math.h>

#include "daemon/runner/fence/footprint.h"
#include "schema/util/robust.h"

CaseResult *case_result_new(const Attempt *attempt, Case *id)
{
    CaseResult *case_result = g_new(CaseResult, 1);
    *case_result = (CaseResult){ .attempt = attempt,
                                 .id = id,
                                 .results = g_new0(VariantResult, attempt->variants->len),
                                 .notes = json_array(),
                                 .unsteady = json_object() };
    EACH(const PlacedVariant, placed, attempt->variants) {
        VariantResult *result = &case_result->results[placed_index];
        result->placed = placed;
        result->parity = PARITY_MISSING;
        result->counters = json_object();
        result->latest_round = json_object();
        result->device.log_ratios = g_array_new(false, false, sizeof(double));
        result->figures = json_object();
        result->units = json_object();
        result->growths = g_array_new(false, false, sizeof(double));
        result->spreads = g_array_new(false, false, sizeof(double));
        result->log_ratios = g_array_new(false, false, sizeof(double));
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            result->round_ns[metric] = g_array_new(false, false, sizeof(double));
            result->round_mean_ns[metric] = g_array_new(false, false, sizeof(double));
        }
    }
    return case_result;
}

void case_result_free(CaseResult *case_result)
{
    if (!case_result)
        return;
    for (VariantResult *result = case_result->results;
         result < case_result->results + case_result->attempt->variants->len; result++) {
        g_free(result->detail);
        result_dispute(result, NULL);
        g_free(result->untimed);
        g_free(result->advice);
        g_free(result->conduct.gain_doubt);
        g_free(result->conduct.changed_inputs);
        json_decref(result->counters);
        json_decref(result->names);
        json_decref(result->latest_round);
        g_array_unref(result->device.log_ratios);
        json_decref(result->figures);
        json_decref(result->units);
        g_array_unref(result->log_ratios);
        g_array_unref(result->growths);
        g_array_unref(result->spreads);
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            g_array_unref(result->round_ns[metric]);
            g_array_unref(result->round_mean_ns[metric]);
        }
    }
    case_free(case_result->id);
    g_free(case_result->target);
    g_free(case_result->conduct.restored);
    json_decref(case_result->notes);
    json_decref(case_result->best);
    json_decref(case_result->unsteady);
    g_free(case_result->results);
    g_free(case_result);
}

static void drop_timings(VariantResult *result)
{
    result->open = false;
    result->estimate = result->device.estimate = (Estimate){ 0 };
    for (int metric = 0; metric < TIME_N_METRICS; metric++)
        g_array_set_size(result->round_ns[metric], 0);
}

void result_set(VariantResult *result, Parity parity, const char *detail)
{
    result->parity = parity;
    result->answer = ANSWER_UNKNOWN;
    g_free(result->detail);
    result->detail = g_strdup(detail);
    if (result_is_sound(result))
        return;
    if (parity == PARITY_ERROR || parity == PARITY_FAILED)
        full_disk_note_failure(result->placed->attempt->full_disk);
    result_dispute(result, NULL);
    drop_timings(result);
}

void result_dispute(VariantResult *result, GPtrArray *differences)
{
    g_clear_pointer(&result->dispute, g_ptr_array_unref);
    if (differences && differences->len)
        result->dispute = g_ptr_array_ref(differences);
}

void result_doubt(VariantResult *result, const char *why)
{
    result_set(result, PARITY_UNCHECKED, why);
    result->in_doubt = true;
    g_free(result->untimed);
    result->untimed = g_strdup(why);
    drop_timings(result);
}

bool result_absorb(VariantResult *result, const GError *problem, const char *context, GError **error)
{
    if (problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_error_copy(problem));
        return false;
    }
    g_autofree char *detail = g_strconcat(context, problem->message, NULL);
    static const Parity parities[] = {
        [CASE_BROKE] = PARITY_ERROR, [CASE_SKIPPED] = PARITY_SKIPPED, [CASE_MISSING] = PARITY_MISSING
    };
    result_set(result, parities[problem->code], *detail ? detail : NULL);
    return true;
}

double result_median_ns(const VariantResult *result, TimeMetric metric)
{
    const GArray *rounds = result->round_ns[metric];
    if (rounds->len == 0 || result_why_withdrawn(result, metric))
        return NAN;
    return robust_median((const double *)(void *)rounds->data, rounds->len);
}

void case_result_withdraw(CaseResult *case_result, VariantResult *result, TimeMetric metric, const char *why)
{
    if (result_why_withdrawn(result, metric))
        return;
    json_set_text(result->counters, time_metric_names[metric], why);
    for (VariantResult *other = case_result->results;
         other < case_result->results + case_result->attempt->variants->len; other++) {
        if (other != result && result != case_result_baseline(case_result))
            continue;
        if (metric == TIME_DEVICE) {
            other->device.estimate = (Estimate){ 0 };
            g_array_set_size(other->device.log_ratios, 0);
        }
        if (metric == case_result->attempt->spec->measure.metric) {
            other->open = false;
            other->estimate = (Estimate){ 0 };
            json_decref(g_steal_pointer(&case_result->best));
        }
    }
}

void case_result_check_streams(CaseResult *case_result, VariantResult *result, bool other_streams)
{
    if (other_streams && variant_has_context(result->placed))
        case_result_withdraw(case_result, result, TIME_EVENT,
                             "some work ran on another stream than the events are on: use device_ns");
}

bool case_result_keep_open(CaseResult *case_result)
{
    guint count = case_result->attempt->variants->len;
    bool wanted = false;
    for (VariantResult *result = case_result->results; result < case_result->results + count; result++)
        wanted = wanted || (result->open && variant_is_gated(result->placed));
    if (wanted && case_result_baseline(case_result)->open)
        return true;
    for (VariantResult *result = case_result->results; result < case_result->results + count; result++) {
        if (!result_is_sound(case_result_baseline(case_result)))
            result->estimate = result->device.estimate = (Estimate){ 0 };
        result->open = false;
    }
    return false;
}

void case_result_note(CaseResult *case_result, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    json_append_once(case_result->notes, note);
}

char *case_result_outcome_path(const CaseResult *case_result, const VariantResult *result)
{
    return g_strdup_printf("%s/%06u-%02u", case_result->attempt->scratch_dir, case_result->position,
                           result->placed->position);
}

ParityRule case_result_rule(const CaseResult *case_result, const char *reference_name, const char *name)
{
    const Spec *spec = case_result->attempt->spec;
    return (ParityRule){ .rtol = spec->parity.rtol,
                         .atol = spec->parity.atol,
                         .reference_name = reference_name ? reference_name : "expected",
                         .other_name = name,
                         .is_expectation = !reference_name,
                         .ignored = case_result->unsteady };
}

bool case_result_revive_worker(Attempt *attempt, const PlacedVariant *placed, Worker **worker, GError **error)
{
    if (worker_is_usable(*worker))
        return true;
    worker_free(*worker);
    *worker = worker_start(attempt, placed, PASS_VERIFY, 0, error);
    return *worker && worker_await(*worker, error);
}

void case_result_send_restore(const CaseResult *case_result, Worker *worker)
{
    const PlacedVariant *placed = worker_variant(worker);
    if (case_result->conduct.restored && !variant_is_command(placed) &&
        !case_result->results[placed->position].untimed)
        worker_send(worker, "restore", case_result->conduct.restored, NULL);
}

void case_result_send_conduct(const CaseResult *case_result, Worker *worker)
{
    case_result_send_restore(case_result, worker);
    if (case_result->conduct.counts_reading)
        worker_count_reading(worker);
}

json_t *case_result_call(const CaseResult *case_result, Worker *worker, int64_t calls, const char *path,
                         double *took_ns, GError **error)
{
    int64_t known_ns = 0;
    for (guint i = 0; i < case_result->attempt->variants->len; i++)
        known_ns = MAX(known_ns, case_result->results[i].verify_ns);
    int64_t limit_ns = case_result_hang_limit_ns(case_result, known_ns);
    double total_ns[TIME_N_METRICS];

    worker_send_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return NULL;
    case_result_send_restore(case_result, worker);
    footprint_mark_call(worker_variant(worker), true);
    worker_send_run(worker, 0, calls);
    int64_t further_ns = 2 * (calls - 1) * (int64_t)case_result_baseline(case_result)->call_ns;
    bool called = worker_receive_times(worker, limit_ns + further_ns, total_ns, error);
    footprint_mark_call(worker_variant(worker), false);
    if (!called)
        return NULL;
    if (took_ns)
        *took_ns = total_ns[TIME_COMPLETED];
    worker_send(worker, "close", path, NULL);
    return worker_receive_remarks(worker, limit_ns, error);
}

int64_t attempt_hang_limit_ns(const Attempt *attempt, int64_t known_ns)
{
    const int64_t blind_ns = 600 * SECOND_NS, least_ns = 60 * SECOND_NS;
    const Spec *spec = attempt->spec;
    if (spec->measure.case_timeout_ns)
        return spec->measure.case_timeout_ns;
    if (!known_ns)
        return blind_ns;
    /* Under a short job timeout, a hang must still leave time for the other cases. */
    int64_t floor_ns = MIN(least_ns, spec->timeout_ns / 4), ceiling_ns = MAX(blind_ns, 10 * known_ns);
    return CLAMP(100 * known_ns, floor_ns, ceiling_ns);
}
