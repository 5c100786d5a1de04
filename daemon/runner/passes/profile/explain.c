#include "daemon/runner/passes/profile/explain.h"

#include <math.h>

#include "daemon/runner/passes/profile/flames.h"
#include "daemon/runner/passes/profile/loners.h"
#include "daemon/runner/passes/profile/renames.h"
#include "daemon/runner/passes/profile/source.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/robust.h"

/* Of each look. A case that has not changed gets one, and others up to three. */
static const double alpha = 0.003;
/* A cause explains at least this share of the change, and causes that explain that much are enough. */
static const double least_share = 0.1, enough_share = 0.5;
/* Of a variant's time. If its samples stand for less, something kept them from being taken. */
static const double least_seen = 0.25;

static bool is_on_caller(const StackSamples *samples, guint rounds)
{
    double caller_ns = 0, total_ns = 0;
    for (guint round = 0; round < rounds; round++) {
        caller_ns += samples->caller_ns[round];
        total_ns += samples->total_ns[round];
    }
    return caller_ns > 0.98 * total_ns;
}

/* Each round is taken as shares of the baseline's time in it, since the machine's speed drifts; or of the
 * other's, if that has far more samples. They are shares of the time that the report gives, where that is the
 * running time of one thread. */
static bool choose_scale(const Subject *subject, guint position, Scale *scale)
{
    const VariantResult *baseline = subject->results->pdata[0], *result = subject->results->pdata[position];
    bool is_far_slower = result->estimate.ratio > 2;
    const StackSamples *samples = subject->samples[is_far_slower ? position : 0];
    const GArray *timed = (is_far_slower ? result : baseline)->round_ns[TIME_COMPLETED];
    const double *rounds_ns = doubles(timed);
    guint rounds = timed->len;
    double calls = 1;
    if (result->placed->variant->on_gpu || baseline->placed->variant->on_gpu ||
        !is_on_caller(samples, subject->rounds)) {
        rounds_ns = samples->total_ns;
        rounds = subject->rounds;
        calls = (double)(subject->blocks * subject->block_calls);
    }
    double call_ns = robust_median(rounds_ns, rounds) / calls;
    /* A median's standard error is 1.25 times a mean's. Sampling itself bends shares by a percent or so. */
    double doubt = 2.5 * robust_spread(rounds_ns, rounds) / calls / call_ns / sqrt(rounds);
    *scale = (Scale){ .rounds = subject->rounds,
                      .period_ns = (double)subject->period_ns / (double)subject->repeats[position],
                      .doubt = CLAMP(doubt, 0.02, 0.5) };
    for (guint round = 0; round < subject->rounds; round++) {
        scale->factor[round] = call_ns / samples->total_ns[round];
        if (!isfinite(scale->factor[round]))
            return false;
    }
    return true;
}

static bool waits_for_child(const Function *within)
{
    return within &&
           g_regex_match_simple("^_*(wait(pid|3|4)|sigsuspend)$", function_site(within)->name, 0, 0);
}

static char *hint_for(const Blame *blame)
{
    const Site *site = function_site(blame->function);
    if (waits_for_child(blame->within))
        return g_strdup(
            "it waits for a process that is blocked or cannot be sampled, as a static program cannot");
    if (site->kind == SITE_UNNAMED)
        return g_strdup_printf(
            "%s is stripped: build it with -g and do not strip it, or install its debugging symbols",
            site->name);
    if (site->kind == SITE_NATIVE && !site->path)
        return g_strdup("build with -g for files, lines and inlined functions");
    return NULL;
}

static Cause *describe(const Blame *blame, const Sampling *sampling, const Places *places)
{
    const Function *function = blame->function;
    const Site *site = function_site(function), *before = function->site[BEFORE];
    double margin_ns = shift_interval_ns(&blame->shift, sampling, shift_bar(sampling, 0.05));
    Cause *cause = cause_new();
    cause->name = g_strdup(site->name);
    cause->file =
        site->path ? g_strdup(places_shorten(places, function_variant(function), site->path)) : NULL;
    cause->line = site->line ? site->line : NO_INT;
    cause->library = site->library ? g_path_get_basename(site->library) : NULL;
    cause->delta_ns = shift_ns(&blame->shift);
    cause->low_ns = cause->delta_ns - margin_ns;
    cause->high_ns = cause->delta_ns + margin_ns;
    cause->time_ns = number_pair_copy(&(NumberPair){ blame->shift.ns[BEFORE], blame->shift.ns[AFTER] });
    if ((function->calls[BEFORE] || function->calls[AFTER]) && !function->is_elsewhere)
        cause->calls = count_pair_copy(&(CountPair){ function->calls[BEFORE], function->calls[AFTER] });
    cause->touched = source_is_touched(function, places);
    if (before && before->name != site->name && site->kind != SITE_UNNAMED)
        cause->replaces = g_strdup(before->name);
    cause->within = blame->within ? g_strdup(function_site(blame->within)->name) : NULL;
    cause->hint = hint_for(blame);
    return cause;
}

static const char unread_python[] =
    "Python's own functions are seen only in CPython 3.8 to 3.15, with the GIL";

/* The share of a variant's time that its samples stand for; 1 where they cannot show it. */
static double share_seen(const Subject *subject, guint position)
{
    const VariantResult *result = subject->results->pdata[position];
    double seen_ns = 0,
           due_ns = (double)(subject->rounds * subject->blocks * subject->block_calls) * result->call_ns;
    for (guint round = 0; round < subject->rounds; round++)
        seen_ns += subject->samples[position]->total_ns[round];
    return result->placed->variant->on_gpu || due_ns < 50 * (double)subject->period_ns ? 1 : seen_ns / due_ns;
}

/* Beside a variant that was hardly sampled, all of the other's functions would seem to have changed. */
static bool is_seen_unevenly(const Subject *subject, guint position)
{
    double before = share_seen(subject, 0), after = share_seen(subject, position);
    return fmin(before, after) < least_seen * fmin(fmax(before, after), 1);
}

static char *why_none(const Subject *subject, guint position, const char *otherwise)
{
    double share = fmin(share_seen(subject, 0), share_seen(subject, position));
    if (share >= least_seen)
        return g_strdup(otherwise);
    return g_strdup_printf(
        "only %.0f%% of the time could be sampled: a program must be linked dynamically, inherit "
        "LD_PRELOAD, neither block nor handle SIGURG, and not be kept from its CPUs",
        100 * share);
}

/* Returns the share of the change that the causes explain. */
static double explain_result(const Subject *subject, guint position, Places *places)
{
    VariantResult *result = subject->results->pdata[position];
    const StackSamples *samples[PAIR] = { subject->samples[0], subject->samples[position] };
    g_ptr_array_set_size(result->causes, 0);
    row_profile_free(result->profile);
    RowProfile *profile = result->profile = row_profile_new();
    profile->rounds = subject->rounds;
    for (guint round = 0; round < subject->rounds; round++)
        profile->samples += samples[BEFORE]->count[round] + samples[AFTER]->count[round];
    Scale scale;
    if (is_seen_unevenly(subject, position) || !choose_scale(subject, position, &scale)) {
        profile->why =
            why_none(subject, position, "too few samples: nearly all of its time goes on preparing calls");
        return 1;
    }

    g_autoptr(Contrast) contrast = contrast_of_samples(samples, &scale, places);
    renames_resolve(contrast);
    double baseline_ns = result_median_ns(subject->results->pdata[0], TIME_COMPLETED);
    double change_ns = (result->estimate.ratio - 1) * baseline_ns, explained_ns = 0;
    BlameRule rule = { alpha, result->placed->attempt->spec->measure.threshold / 2 * baseline_ns, change_ns };
    flames_list(contrast, places, rule, profile->flames);
    rule.least_ns = fmax(rule.least_ns, least_share * fabs(change_ns));
    loners_discount(contrast);
    g_autoptr(GArray) blames = blame_find(contrast, rule);
    for (guint i = 0; i < blames->len; i++) {
        Cause *cause = describe(&g_array_index(blames, Blame, i), &contrast->sampling, places);
        if (samples[BEFORE]->unread_python || samples[AFTER]->unread_python)
            set_text(&cause->hint, unread_python);
        g_ptr_array_add(result->causes, cause);
        explained_ns += cause->delta_ns;
    }
    if (blames->len == 0)
        profile->why = why_none(subject, position, "no function's time changed by more than noise");
    return explained_ns / change_ns;
}

bool explain_subject(const Subject *subject, Places *const *places)
{
    bool wants_more = false;
    for (guint i = 1; i < subject->results->len; i++) {
        const VariantResult *result = subject->results->pdata[i];
        double share = explain_result(subject, i, places[result->placed->position]);
        bool is_change = verdict_is_change(&result->estimate) || subject->is_plain;
        /* On a GPU, kernels may explain the rest. */
        if (is_change && share < enough_share && !result->placed->variant->on_gpu)
            wants_more = true;
    }
    return wants_more;
}

void explain_save_stacks(const Subject *subject)
{
    const CaseResult *case_result = subject->case_result;
    g_autofree char *folder = g_uri_escape_string(case_result->id->name, "[]=,+ ", true);
    EACH(const VariantResult, result, subject->results) {
        g_autofree char *file = g_uri_escape_string(result->placed->variant->name, "=,+ ", true);
        g_autofree char *path = g_strdup_printf("profiles/%s/%s.folded", folder, file);
        g_autofree char *folded = stack_samples_fold(subject->samples[result_index]);
        measurement_add_artifact(case_result->measurement, path, folded);
    }
}
