/* Every variant runs the candidate's suite, so a change to code that lies in the suite is not measured. That
 * is as it should be for a benchmark, and for what prepares its data or drives the project. But where a call
 * runs a function of an edited module and nothing of the project's, that function is what is measured, and
 * the candidate would be compared with itself. A spec that sets `suite` has drawn the line itself. */
#include "daemon/runner/passes/verify/replaced.h"

#include "daemon/runner/job/files.h"
#include "daemon/runner/workloads/request.h"

/* Following every call can slow Python down by this much. */
enum { SLOWDOWN = 20 };

static bool is_the_benchmark(const Case *id, const char *function)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(id->benchmark), ":", '.');
    g_autofree char *end = g_strconcat(".", function, NULL);
    return g_str_has_suffix(dotted, end);
}

static GStrv request_reach(const CaseResult *case_result, Worker *worker, GError **error)
{
    const PlacedVariant *placed = worker_variant(worker);
    int64_t limit_ns = SLOWDOWN * case_result_hang_limit_ns(case_result, case_result_verify_ns(case_result));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, "reach");
    EACH(const char, name, placed->pin->suite->paths) {
        g_autofree char *path = g_build_filename(placed->checkout_dir, name, NULL);
        strv_add(builder, path);
    }
    g_auto(GStrv) request = g_strv_builder_end(builder);
    request_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return NULL;
    worker_send_fields(worker, (const char *const *)request);
    g_auto(GStrv) fields = worker_receive_fields(worker, 0, limit_ns, error);
    return fields && request_close(worker, limit_ns, error) ? g_steal_pointer(&fields) : NULL;
}

/* `fields` are the names and files of functions. NULL if none of them has been replaced. */
static char *explain(const CaseResult *case_result, const PlacedVariant *placed, char **fields)
{
    g_autofree char *top = path_resolve(placed->checkout_dir);
    for (; fields[0] && fields[1]; fields += 2) {
        const char *name = path_within(fields[1], top);
        if (name && texts_have(placed->pin->suite->modules, name) &&
            !is_the_benchmark(case_result->id, *fields))
            return g_strdup_printf(
                "it runs %s() of %s, and nothing else of the project. That file was taken for a part of the "
                "suite, so %s ran the candidate's: list the suite's own files under \"suite\" (`ab --suite`)",
                *fields, name, placed->variant->name);
    }
    return NULL;
}

static bool check_result(CaseResult *case_result, VariantResult *own, Worker **worker, GError **error)
{
    if (!worker_ensure(worker, case_result->measurement, own->placed, &for_verifying, error))
        return false;
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) fields = request_reach(case_result, *worker, &problem);
    if (!fields)
        return result_absorb(own, problem, "when it was run again, ", error);
    g_autofree char *why = explain(case_result, own->placed, fields + 1);
    if (!why)
        return true;
    EACH_RESULT(result, case_result) {
        if (!result_is_sound(result) || (result != own && own != case_result_baseline(case_result)))
            continue;
        result_doubt(result, why);
        result->is_replaced = true;
    }
    return true;
}

bool replaced_check(Measurement *measurement, GError **error)
{
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        const Variant *variant = placed->variant;
        if (!placed->suite_index || measurement->attempt->spec->suite_place ||
            !(variant->ref || variant->path))
            continue;
        g_autoptr(Worker) worker = NULL;
        EACH(CaseResult, case_result, measurement->cases) {
            VariantResult *own = &case_result->results[placed->position];
            if (result_is_sound(own) && !own->in_doubt &&
                suite_index_needs(placed->suite_index, case_result->id->benchmark,
                                  placed->pin->suite->modules) &&
                !check_result(case_result, own, &worker, error))
                return false;
        }
    }
    return true;
}
