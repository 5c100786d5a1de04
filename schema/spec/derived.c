/* Variants that the spec does not list: the values of `compare`'s axis, and the two commits of a bisection's
 * step. */
#include "schema/spec/parts.h"
#include "schema/util/text.h"

static Variant *add_copy(GPtrArray *variants, const Variant *original, const char *name)
{
    Variant *copy = g_memdup2(original, sizeof *original);
    copy->name = name;
    json_incref(copy->env);
    if (copy->workload.targets)
        g_ptr_array_ref(copy->workload.targets);
    g_ptr_array_add(variants, copy);
    return copy;
}

bool spec_read_compare(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *node = node_get(reader->root, "compare");
    if (!field_text(&reader->fields, reader->root, "compare", &spec->compare, error))
        return false;
    if (!spec->compare)
        return true;
    g_autofree const char **names = g_new0(const char *, spec->axes->len + 1);
    EACH(const Axis, each, spec->axes)
        names[each_index] = each->name;
    int position = text_index(spec->compare, names);
    if (position < 0)
        return node_fail_unknown(node, "axis", spec->compare, names, error);
    const GArray *values = ((const Axis *)spec->axes->pdata[position])->values;
    if (spec->variants->len > 1)
        return node_fail(node, error, "compares the settings of one build: keep one variant");
    if (values->len < 2 || values->len > SPEC_MAX_VARIANTS)
        return node_fail(node, error, "needs an axis with from 2 to %d values", SPEC_MAX_VARIANTS);
    for (guint i = 0; i < values->len; i++) {
        const AxisValue *value = &g_array_index(values, AxisValue, i);
        add_copy(spec->variants, spec->variants->pdata[0], value->text)->setting = *value;
    }
    g_ptr_array_remove_index(spec->variants, 0);
    g_ptr_array_remove_index(spec->axes, (guint)position);
    return true;
}

bool spec_check_last(const SpecReader *reader, GError **error)
{
    const GPtrArray *variants = reader->spec->variants;
    EACH(const Variant, variant, variants) {
        const Variant *next = variant_index + 1 < variants->len ? variants->pdata[variant_index + 1] : NULL;
        if (streq(variant->ref, SPEC_LAST) &&
            (!next || next->in_place || !(next->ref || next->path) || streq(next->ref, SPEC_LAST)))
            return fail(error, ERROR_INPUT,
                        "%s: " SPEC_LAST " is what the next variant was the last time: "
                        "list one with a ref after it",
                        variant->place);
    }
    return true;
}

bool spec_apply_pair(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const CommitPair *pair = reader->submission->pair;
    if (!pair)
        return true;
    const Variant *model = spec->variants->pdata[spec->baseline];
    EACH(const Variant, variant, spec->variants)
        if (pair->variant ? streq(variant->name, pair->variant)
                          : streq(spec_role(spec, variant_index), "candidate"))
            model = variant;
    if (spec->compare || !(model->source || model->path) || !pair->good || !pair->bad)
        return fail(error, ERROR_INPUT,
                    "bisecting needs two commits, and a spec with a \"source\" and without \"compare\"");
    const char *const names[] = { pair->speed_up ? "old" : "good", pair->speed_up ? "new" : "bad" };
    spec->bisected_tree = model->path;
    G_GNUC_UNUSED g_autoptr(GPtrArray) listed = spec->variants;
    spec->variants = g_ptr_array_new_with_free_func(spec_free_variant);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Variant *copy = add_copy(spec->variants, model, names[i]);
        copy->source = model->source ? model->source : model->path;
        copy->ref = spec_keep(spec, i == 0 ? pair->good : pair->bad);
        copy->path = NULL;
        copy->in_place = false;
    }
    /* The reference stays out: a commit is bad if it differs from the good one. */
    spec->baseline = spec->reference = 0;
    return true;
}
