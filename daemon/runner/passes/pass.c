#include "daemon/runner/passes/pass.h"

#include <math.h>

#include "daemon/runner/process/tree.h"

bool pass_runs_on(const Pass *pass, const PlacedVariant *placed)
{
    for (size_t i = 0; i < pass->n_metrics; i++)
        if (!pass->why_not(placed, &pass->metrics[i]))
            return true;
    return false;
}

void pass_explain_failure(const Pass *pass, VariantResult *result, const GError *problem)
{
    g_autofree char *why = g_strconcat("the pass failed: ", problem->message, NULL);
    for (size_t i = 0; i < pass->n_metrics; i++)
        if (!pass->why_not(result->placed, &pass->metrics[i]))
            figures_set(result->counters, pass->metrics[i].name, NAN, why);
}

static void run_probe(Probe probe)
{
    bool announced = false;
    EACH(CaseResult, case_result, probe.measurement->cases) {
        VariantResult *result = &case_result->results[probe.placed->position];
        if (!result_was_timed(result))
            continue;
        if (!announced)
            attempt_progress(probe.measurement->attempt, "%s %s", probe.pass->doing,
                             probe.placed->variant->name);
        announced = true;
        g_autoptr(GError) problem = NULL;
        if (!probe.pass->collect(&probe, case_result, result, &problem))
            pass_explain_failure(probe.pass, result, problem);
    }
    g_clear_error(&probe.start_problem);
    worker_free(probe.worker);
    tree_end(0);
}

bool passes_run(Measurement *measurement, Watch *watch)
{
    bool ran = false;
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        for (const Pass *const *pass = passes; *pass; pass++) {
            if (!pass_runs_on(*pass, placed))
                continue;
            run_probe((Probe){ *pass, measurement, placed, .watch = watch });
            ran = true;
        }
    }
    return ran;
}

void passes_list_unmeasured(const PlacedVariant *placed, GPtrArray *unmeasured)
{
    for (const Pass *const *pass = passes; *pass; pass++) {
        for (size_t i = 0; i < (*pass)->n_metrics; i++) {
            const char *why = (*pass)->why_not(placed, &(*pass)->metrics[i]);
            pairs_set(unmeasured, (*pass)->metrics[i].name, why ? why : (*pass)->why_absent);
        }
    }
}
