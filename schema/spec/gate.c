/* Reads `gate`. */
#include <math.h>

#include "schema/case_limits.h"
#include "schema/kernel.h"
#include "schema/spec/parts.h"
#include "schema/util/text.h"

/* `of_kernels` is NULL where they can have no limit. */
static bool read_max_increase(const SpecReader *reader, const Node *map, json_t *of_calls, json_t *of_kernels,
                              GError **error)
{
    g_autofree const char **counters = metric_names(COUNTER_METRICS);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add_all(builder, counters);
    strv_add_all(builder, kernel_figure_names);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    if (!node_check_map(map, (const char *const *)names, error))
        return false;
    for (char **name = names; *name; name++) {
        double limit = -1;
        bool is_figure = text_index(*name, kernel_figure_names) >= 0;
        if (!field_number(&reader->fields, map, *name, 0, &limit, error))
            return false;
        if (limit >= 0 && g_str_has_suffix(node_get(map, *name)->text, "%"))
            return node_fail(node_get(map, *name), error, "is a difference for each %s, not a percentage",
                             is_figure ? "kernel" : "call");
        if (limit >= 0 && is_figure && !of_kernels)
            return node_fail(node_get(map, *name), error,
                             "is a kernel's figure, and no case's: move it to gate.max_increase");
        if (limit >= 0)
            json_object_set_new(is_figure ? of_kernels : of_calls, *name, json_real(limit));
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

static bool read_max_ratio(const SpecReader *reader, const Node *map, json_t *limits, GError **error)
{
    g_autofree const char **metrics = metric_names(RATIO_METRICS);
    if (!node_check_map(map, metrics, error))
        return false;
    for (const char *const *name = metrics; *name; name++) {
        double limit = NAN;
        if (!read_ratio(reader, map, *name, &limit, error))
            return false;
        if (!isnan(limit))
            json_object_set_new(limits, *name, json_real(limit));
    }
    return true;
}

static void add_limits(GPtrArray *limits, json_t *by_metric)
{
    const char *metric;
    json_t *limit;
    json_object_foreach(by_metric, metric, limit)
        g_ptr_array_add(limits,
                        counter_limit_copy(&(CounterLimit){ (char *)metric, json_number_value(limit) }));
}

static bool read_case_limits(const SpecReader *reader, const Node *map, CaseLimits *entry, GError **error)
{
    static const char *const keys[] = { "max_regression", "max_increase", "max_ratio", NULL };
    static const char expected[] = "expected limits, such as {max_regression: 1.5}";
    g_autoptr(json_t) increases = json_object();
    g_autoptr(json_t) ratios = json_object();
    if (map->kind != NODE_MAP)
        return node_fail(map, error, "%s", expected);
    if (!node_check_map(map, keys, error) ||
        !read_ratio(reader, map, "max_regression", &entry->max_regression, error) ||
        !read_max_increase(reader, node_get(map, "max_increase"), increases, NULL, error) ||
        !read_max_ratio(reader, node_get(map, "max_ratio"), ratios, error))
        return false;
    add_limits(entry->max_increase, increases);
    add_limits(entry->max_ratio, ratios);
    if (isnan(entry->max_regression) && entry->max_increase->len == 0 && entry->max_ratio->len == 0)
        return node_fail(map, error, "%s", expected);
    return true;
}

static bool read_cases(const SpecReader *reader, const Node *map, GError **error)
{
    Spec *spec = reader->spec;
    const Submission *submission = reader->submission;
    spec->gate.is_partial = submission->cases->len || submission->axes->len || submission->pair;
    if (!node_check_map(map, NULL, error))
        return false;
    if (node_is_null(map))
        return true;
    if (map->keys->len > SPEC_MAX_GLOBS)
        return node_fail(map, error, "%u globs are more than the limit of %d: use *", map->keys->len,
                         SPEC_MAX_GLOBS);
    EACH(const Node, key, map->keys) {
        const char *glob = field_expand(&reader->fields, key, error);
        if (!glob)
            return false;
        if (!*glob || list_find(spec->gate.cases, glob))
            return node_fail(key, error, "the glob \"%s\" is %s", glob, *glob ? "given twice" : "empty");
        CaseLimits *entry = case_limits_new();
        entry->glob = g_strdup(glob);
        g_ptr_array_add(spec->gate.cases, entry);
        if (!read_case_limits(reader, map->items->pdata[key_index], entry, error))
            return false;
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
    static const char *const keys[] = { "max_regression",   "max_increase", "max_ratio", "unsure", "lost",
                                        "require_complete", "accept",       "cases",     NULL };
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
    return read_max_increase(reader, node_get(map, "max_increase"), spec->gate.max_increase,
                             spec->gate.max_kernel_increase, error) &&
           read_max_ratio(reader, node_get(map, "max_ratio"), spec->gate.max_ratio, error) &&
           read_cases(reader, node_get(map, "cases"), error) && read_accept(reader, map, error);
}
