/* Reads `measure` and `gate`. */
#include <math.h>

#include "schema/kernel.h"
#include "schema/spec/parts.h"
#include "schema/util/text.h"

static const char only_for_calls[] = "applies to native and Python workloads, not to a command or a harness";

static bool read_rounds(const SpecReader *reader, const Node *measure, GError **error)
{
    static const char *const keys[] = { "min", "max", NULL };
    const Node *node = node_get(measure, "rounds");
    int64_t min = 0, max = 0;
    if (node && node->kind == NODE_SCALAR) {
        if (!field_int(&reader->fields, measure, "rounds", 1, SPEC_MAX_ROUNDS, &max, error))
            return false;
        min = max;
    } else if (!node_check_map(node, keys, error) ||
               !field_int(&reader->fields, node, "min", 1, SPEC_MAX_ROUNDS, &min, error) ||
               !field_int(&reader->fields, node, "max", 1, SPEC_MAX_ROUNDS, &max, error)) {
        return false;
    }
    if (node && max && min > max)
        return node_fail(node, error, "min is greater than max: lower min, or raise max");
    if (reader->submission->rounds != NO_INT) {
        max = reader->submission->rounds;
        if (max < 1 || max > SPEC_MAX_ROUNDS)
            return fail(error, ERROR_INPUT, "--rounds: expected a whole number from 1 to %d",
                        SPEC_MAX_ROUNDS);
    }
    min = min ? min : 6;
    max = max ? max : SPEC_MAX_ROUNDS; /* which leaves it to the budget */
    reader->spec->measure.min_rounds = MIN(min, max);
    reader->spec->measure.max_rounds = max;
    return true;
}

static bool gates_a_counter(const SpecReader *reader)
{
    const Node *limits = node_get(node_get(reader->root, "gate"), "max_increase");
    g_autofree const char **counters = metric_names(COUNTER_METRICS);
    for (const char **name = counters; *name; name++)
        if (node_get(limits, *name))
            return true;
    return false;
}

static bool read_gpu_options(const SpecReader *reader, const Node *map, GError **error)
{
    static const char *const streams[] = { "own", "default", NULL };
    Spec *spec = reader->spec;
    int stream = 0;
    spec->measure.trace = gates_a_counter(reader) || !streq(spec->device, "cpu");
    if (!field_bool(&reader->fields, map, "trace", &spec->measure.trace, error) ||
        !field_bool(&reader->fields, map, "flush_l2", &spec->measure.flush_l2, error) ||
        !field_choice(&reader->fields, map, "stream", streams, &stream, error) ||
        !field_text(&reader->fields, map, "trace_range", &spec->measure.trace_range, error))
        return false;
    spec->measure.default_stream = stream == 1;
    bool timed_on_gpu = spec->measure.metric == TIME_EVENT || spec->measure.metric == TIME_DEVICE;
    EACH(const Variant, variant, spec->variants) {
        bool is_command = workload_is_program(&variant->workload);
        bool compared = variant_index == spec->baseline || variant_index != spec->reference;
        if (timed_on_gpu && compared && (!variant->on_gpu || is_command))
            return node_fail(node_get(map, "metric"), error,
                             "%s needs a native or Python workload on a GPU, "
                             "which variant \"%s\" is not: use completed_ns",
                             metric_table[spec->measure.metric].name, variant->name);
        if (spec->measure.flush_l2 && is_command)
            return node_fail(node_get(map, "flush_l2"), error, "%s", only_for_calls);
        if (spec->measure.default_stream && is_command)
            return node_fail(node_get(map, "stream"), error, "%s", only_for_calls);
        if (spec->measure.block_ns && is_command)
            return node_fail(node_get(map, "block"), error, "%s", only_for_calls);
        if (spec->measure.trace_range && !is_command)
            return node_fail(node_get(map, "trace_range"), error,
                             "applies to commands and harnesses: in other workloads the call is the range");
    }
    if (timed_on_gpu && !spec->measure.trace)
        return node_fail(node_get(map, "trace"), error,
                         "must be on for %s, since only a trace shows all of a call's work on the GPU",
                         metric_table[spec->measure.metric].name);
    return true;
}

/* A harness's figures are known only once it has run. */
static bool read_metric(const SpecReader *reader, const Node *map, GError **error)
{
    g_autofree const char **times = metric_names(TIME_METRICS);
    static const char *const directions[] = { "lower", "higher", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    int metric = TIME_COMPLETED, better = -1;
    spec->measure.figure = spec_is_harness(spec) ? "time_ns" : NULL;
    if (!spec->measure.figure && node_get(map, "better"))
        return node_fail(node_get(map, "better"), error,
                         "applies to a harness's figures: times are better lower");
    if (!(spec->measure.figure ? field_text(fields, map, "metric", &spec->measure.figure, error)
                               : field_choice(fields, map, "metric", times, &metric, error)) ||
        !field_choice(fields, map, "better", directions, &better, error))
        return false;
    spec->measure.metric = (TimeMetric)metric;
    spec->measure.better = better < 0 ? NULL : directions[better];
    return true;
}

static bool read_profile(const SpecReader *reader, const Node *map, GError **error)
{
    bool wanted = true;
    int scope = PROFILE_CHANGED;
    if (!field_bool(&reader->fields, map, "profile", &wanted, NULL) &&
        !field_choice(&reader->fields, map, "profile", profile_scope_names, &scope, error))
        return false;
    reader->spec->measure.profile =
        wanted && !reader->submission->verdicts_only ? (ProfileScope)scope : PROFILE_NONE;
    return true;
}

bool spec_read_measure(const SpecReader *reader, GError **error)
{
    static const char *const keys[] = { "threshold",    "budget", "rounds",  "metric",      "better",
                                        "case_timeout", "seed",   "trace",   "trace_range", "flush_l2",
                                        "stream",       "block",  "profile", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    const Node *map = node_get(reader->root, "measure");
    spec->measure.threshold = 0.02;
    spec->measure.budget_ns = 600 * SECOND_NS;
    spec->measure.seed = -1;
    if (!node_check_map(map, keys, error) || !read_rounds(reader, map, error) ||
        !field_number(fields, map, "threshold", 0, &spec->measure.threshold, error) ||
        !field_duration(fields, map, "budget", &spec->measure.budget_ns, error) ||
        !field_duration(fields, map, "case_timeout", &spec->measure.case_timeout_ns, error) ||
        !field_duration(fields, map, "block", &spec->measure.block_ns, error) ||
        !field_int(fields, map, "seed", 0, UINT32_MAX, &spec->measure.seed, error) ||
        !read_metric(reader, map, error) || !read_profile(reader, map, error) ||
        !read_gpu_options(reader, map, error))
        return false;
    if (spec->measure.threshold >= 1)
        return node_fail(node_get(map, "threshold"), error,
                         "must be below 100%%: write a percentage with its sign, as in 2%%");
    if (reader->submission->seed != NO_INT) {
        spec->measure.seed = reader->submission->seed;
        if (spec->measure.seed < 0 || spec->measure.seed > UINT32_MAX)
            return fail(error, ERROR_INPUT, "--seed: expected a whole number from 0 to %u", UINT32_MAX);
    }
    return true;
}

static bool read_max_increase(const SpecReader *reader, const Node *map, GError **error)
{
    Spec *spec = reader->spec;
    g_autofree const char **counters = metric_names(COUNTER_METRICS);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add_all(builder, counters);
    strv_add_all(builder, kernel_figure_names);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    if (!node_check_map(map, (const char *const *)names, error))
        return false;
    for (char **name = names; *name; name++) {
        double limit = -1;
        bool of_kernels = text_index(*name, kernel_figure_names) >= 0;
        if (!field_number(&reader->fields, map, *name, 0, &limit, error))
            return false;
        if (limit >= 0 && g_str_has_suffix(node_get(map, *name)->text, "%"))
            return node_fail(node_get(map, *name), error, "is a difference for each %s, not a percentage",
                             of_kernels ? "kernel" : "call");
        if (limit >= 0)
            json_object_set_new(of_kernels ? spec->gate.max_kernel_increase : spec->gate.max_increase, *name,
                                json_real(limit));
    }
    return true;
}

/* 1.10, or 10%. It leaves `ratio` alone if the key is absent. */
static bool read_ratio(const SpecReader *reader, const Node *map, const char *key, double *ratio,
                       GError **error)
{
    const char *written = "";
    if (!field_text(&reader->fields, map, key, &written, error) ||
        !field_number(&reader->fields, map, key, 0, ratio, error))
        return false;
    if (g_str_has_suffix(written, "%") && *ratio >= 1)
        return node_fail(node_get(map, key), error,
                         "\"%s\" could mean two things: write a ratio, such as 1.10", written);
    if (g_str_has_suffix(written, "%"))
        *ratio += 1;
    if (*ratio < 1)
        return node_fail(node_get(map, key), error,
                         "is a ratio of at least 1: write 1.10, or 10%%, to allow 10%%");
    return true;
}

static bool read_max_ratio(const SpecReader *reader, const Node *map, GError **error)
{
    static const char *const metrics[] = { "first_call_ns", "cpu_ns", "peak_rss_bytes", "jit_builds", NULL };
    if (!node_check_map(map, metrics, error))
        return false;
    for (const char *const *name = metrics; *name; name++) {
        double limit = NAN;
        if (!read_ratio(reader, map, *name, &limit, error))
            return false;
        if (!isnan(limit))
            json_object_set_new(reader->spec->gate.max_ratio, *name, json_real(limit));
    }
    return true;
}

static void add_globs(Spec *spec, GPtrArray *globs, const GPtrArray *more)
{
    EACH(const char, glob, more)
        g_ptr_array_add(globs, (void *)spec_keep(spec, glob));
}

static bool read_accept(const SpecReader *reader, const Node *map, GError **error)
{
    Spec *spec = reader->spec;
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    if (!field_list(&reader->fields, map, "accept", shared, error))
        return false;
    add_globs(spec, shared, reader->submission->accept);
    EACH(Variant, variant, spec->variants) {
        const Pin *pin = list_find(reader->submission->pins, variant->name);
        variant->accept = g_ptr_array_copy(shared, NULL, NULL);
        /* A pin of `@last` was a candidate's once, and still has what its commits accepted then. */
        if (variant_index != spec->baseline && pin)
            add_globs(spec, variant->accept, pin->accept);
    }
    return true;
}

bool spec_read_gate(const SpecReader *reader, GError **error)
{
    static const char *const keys[] = { "max_regression", "max_increase",     "max_ratio", "unsure",
                                        "lost",           "require_complete", "accept",    NULL };
    static const char *const choices[] = { "incomplete", "pass", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    const Node *map = node_get(reader->root, "gate");
    int unsure = 0;
    /* Some settings are bound to be slow, or not to suit a case, and that is no regression. */
    int lost = spec->compare != NULL;
    spec->gate.max_regression = spec->compare ? INFINITY : 1.10;
    if (!node_check_map(map, keys, error) ||
        !read_ratio(reader, map, "max_regression", &spec->gate.max_regression, error) ||
        !field_choice(fields, map, "unsure", choices, &unsure, error) ||
        !field_choice(fields, map, "lost", choices, &lost, error) ||
        !field_bool(fields, map, "require_complete", &spec->gate.require_complete, error))
        return false;
    spec->gate.unsure_passes = unsure;
    spec->gate.lost_passes = lost;
    return read_max_increase(reader, node_get(map, "max_increase"), error) &&
           read_max_ratio(reader, node_get(map, "max_ratio"), error) && read_accept(reader, map, error);
}
