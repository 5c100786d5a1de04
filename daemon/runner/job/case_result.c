#include "daemon/runner/job/case_result.h"

#include <math.h>

#include "schema/util/robust.h"

bool problem_ends_job(const GError *problem, GError **error)
{
    if (!problem || problem->domain == CASE_ERROR)
        return false;
    g_propagate_error(error, g_error_copy(problem));
    return true;
}

static void figure_rounds_free(void *data)
{
    g_array_unref(((FigureRounds *)data)->values);
    g_free(data);
}

static void case_result_free(void *data)
{
    CaseResult *case_result = data;
    EACH_RESULT(result, case_result) {
        g_free(result->code.used);
        g_free(result->code.possible);
        g_free(result->detail);
        result_dispute(result, NULL);
        g_free(result->untimed);
        g_free(result->advice);
        g_free(result->conduct.gain_doubt);
        g_free(result->conduct.changed_inputs);
        g_ptr_array_unref(result->counters);
        g_array_unref(result->device.log_ratios);
        g_ptr_array_unref(result->figures);
        g_ptr_array_unref(result->kernel_rounds);
        g_ptr_array_unref(result->causes);
        row_profile_free(result->profile);
        g_array_unref(result->log_ratios);
        g_array_unref(result->growths);
        g_array_unref(result->spreads);
        for (Cost cost = 0; cost < N_COSTS; cost++)
            g_array_unref(result->costs.samples[cost]);
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            g_array_unref(result->round_ns[metric]);
            g_array_unref(result->round_mean_ns[metric]);
            g_array_unref(result->latest_round.blocks_ns[metric]);
        }
    }
    case_free(case_result->id);
    g_free(case_result->target);
    g_free(case_result->conduct.restored);
    g_ptr_array_unref(case_result->notes);
    best_variant_free(case_result->best);
    g_hash_table_unref(case_result->unsteady);
    case_limits_free(case_result->limits);
    g_free(case_result->results);
    g_free(case_result);
}

static GArray *doubles_new(void)
{
    return g_array_new(false, false, sizeof(double));
}

CaseResult *case_result_new(Measurement *measurement, Case *id, const char *target)
{
    const Attempt *attempt = measurement->attempt;
    CaseResult *case_result = g_new(CaseResult, 1);
    *case_result = (CaseResult){ .measurement = measurement,
                                 .attempt = attempt,
                                 .id = id,
                                 .target = g_strdup(target),
                                 .position = measurement->cases->len * attempt->shards + attempt->shard,
                                 .results = g_new0(VariantResult, attempt->variants->len),
                                 .notes = texts_new(),
                                 .unsteady = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    case_result->limits =
        limits_of_case(attempt->spec->gate.cases, case_result_names(case_result), measurement->tally.matched);
    EACH(const PlacedVariant, placed, attempt->variants) {
        VariantResult *result = &case_result->results[placed_index];
        result->placed = placed;
        result->parity = PARITY_MISSING;
        result->counters = figures_new();
        result->kernel_rounds = g_ptr_array_new();
        result->causes = records_new(cause_type());
        result->figures = g_ptr_array_new_with_free_func(figure_rounds_free);
        result->device.log_ratios = doubles_new();
        result->growths = doubles_new();
        result->spreads = doubles_new();
        result->log_ratios = doubles_new();
        for (Cost cost = 0; cost < N_COSTS; cost++)
            result->costs.samples[cost] = g_array_new(false, false, sizeof(CostSample));
        for (int metric = 0; metric < TIME_N_METRICS; metric++) {
            result->round_ns[metric] = doubles_new();
            result->round_mean_ns[metric] = doubles_new();
            result->latest_round.blocks_ns[metric] = doubles_new();
        }
    }
    g_ptr_array_set_free_func(measurement->cases, case_result_free);
    g_ptr_array_add(measurement->cases, case_result);
    return case_result;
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
    set_text(&result->detail, detail);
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
    set_text(&result->untimed, why);
    drop_timings(result);
}

bool result_absorb(VariantResult *result, const GError *problem, const char *context, GError **error)
{
    if (problem_ends_job(problem, error))
        return false;
    g_autofree char *detail = g_strconcat(context, problem->message, NULL);
    static const Parity parities[] = {
        [CASE_BROKE] = PARITY_ERROR, [CASE_SKIPPED] = PARITY_SKIPPED, [CASE_MISSING] = PARITY_MISSING
    };
    result_set(result, parities[problem->code], *detail ? detail : NULL);
    return true;
}

guint result_rounds(const CaseResult *case_result, const VariantResult *result)
{
    if (!case_result->tracking.metric || !result_is_sound(result) || result->figures->len == 0)
        return result->round_ns[TIME_COMPLETED]->len;
    return ((const FigureRounds *)result->figures->pdata[0])->values->len;
}

double result_median_ns(const VariantResult *result, TimeMetric metric)
{
    const GArray *rounds = result->round_ns[metric];
    if (rounds->len == 0 || result->withdrawn[metric])
        return NAN;
    return robust_median(doubles(rounds), rounds->len);
}

void case_result_withdraw(CaseResult *case_result, VariantResult *result, TimeMetric metric, const char *why)
{
    if (result->withdrawn[metric])
        return;
    result->withdrawn[metric] = g_intern_string(why);
    EACH_RESULT(other, case_result) {
        if (other != result && result != case_result_baseline(case_result))
            continue;
        if (metric == TIME_DEVICE) {
            other->device.estimate = (Estimate){ 0 };
            g_array_set_size(other->device.log_ratios, 0);
        }
        if (metric == case_result->attempt->spec->measure.metric) {
            other->open = false;
            other->estimate = (Estimate){ 0 };
            g_clear_pointer(&case_result->best, best_variant_free);
        }
    }
}

bool case_result_is_wanted(const CaseResult *case_result)
{
    EACH_RESULT(result, case_result)
        if (result->open && result->placed->gated)
            return true;
    return false;
}

bool case_result_keep_open(CaseResult *case_result)
{
    if (case_result_is_wanted(case_result) && case_result_baseline(case_result)->open)
        return true;
    EACH_RESULT(result, case_result) {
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
    texts_add_once(case_result->notes, note);
}

int64_t case_result_verify_ns(const CaseResult *case_result)
{
    int64_t longest_ns = 0;
    EACH_RESULT(result, case_result)
        longest_ns = MAX(longest_ns, result->verify_ns);
    return longest_ns;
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
