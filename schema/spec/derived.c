/* Variants that the spec does not list: the values of `compare`'s axis, the two commits of a bisection's
 * step, and a backfill's past commit. */
#include "schema/backfill.h"
#include "schema/spec/parts.h"
#include "schema/spec/subject.h"
#include "schema/util/text.h"

static Variant *add_copy(GPtrArray *variants, const Variant *original, const char *name)
{
    Variant *copy = g_memdup2(original, sizeof *original);
    copy->name = name;
    json_incref(copy->env);
    copy->launcher = g_strdupv(original->launcher);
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

static void move_to_commit(Variant *variant, const char *commit)
{
    variant->source = variant->source ? variant->source : variant->path;
    variant->ref = commit;
    variant->path = NULL;
    variant->in_place = false;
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
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        move_to_commit(add_copy(spec->variants, model, names[i]),
                       spec_keep(spec, i == 0 ? pair->good : pair->bad));
    /* The reference stays out: a commit is bad if it differs from the good one. */
    spec->baseline = spec->reference = 0;
    return true;
}

/* All of a job's files go into its values' editions, so the workload of a variant that is left out stays. */
static void keep_workload(Spec *spec, const Workload *workload)
{
    g_autofree char *beside =
        workload->sent ? g_canonicalize_filename(workload->sent, spec->directory) : NULL;
    if (!beside || !streq(beside, workload->local) || texts_have(spec->files, workload->sent))
        return;
    g_ptr_array_add(spec->files, (void *)workload->sent);
    if (!spec->files_place)
        spec->files_place = workload->place;
}

/* The subject moves to the commit, and so do the variants that share its sources. Of the others, only a
 * reference stays, so that wrong results get no time. */
static void keep_past_variants(Spec *spec, const Variant *subject, const char *commit)
{
    g_autoptr(GPtrArray) listed = spec->variants;
    guint baseline = G_MAXUINT, reference = G_MAXUINT;
    spec->variants = g_ptr_array_new_with_free_func(spec_free_variant);
    spec->bisected_tree = subject->path;
    EACH(const Variant, variant, listed) {
        bool moves = streq(variant->source, subject->source) && streq(variant->ref, subject->ref) &&
                     streq(variant->path, subject->path);
        bool is_reference = variant_index == spec->reference && variant_index != spec->baseline &&
                            !streq(variant->ref, SPEC_LAST);
        if (!moves && !is_reference) {
            if (!streq(variant->workload.sent, subject->workload.sent))
                keep_workload(spec, &variant->workload);
            continue;
        }
        if (is_reference)
            reference = spec->variants->len;
        else if (baseline == G_MAXUINT || variant_index == spec->baseline)
            baseline = spec->variants->len;
        Variant *copy = add_copy(spec->variants, variant, variant->name);
        if (moves)
            move_to_commit(copy, commit);
    }
    spec->baseline = baseline;
    spec->reference = reference == G_MAXUINT ? baseline : reference;
}

bool spec_apply_past(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Submission *submission = reader->submission;
    if (!submission->backfill)
        return true;
    if (!spec_subject(spec))
        return fail(error, ERROR_INPUT, "a backfill needs a spec with a \"source\"");
    if (submission->past) {
        keep_past_variants(spec, spec_subject(spec), spec_keep(spec, submission->past->revision));
    } else {
        g_autofree char *name = g_strconcat(BACKFILL_PREFIX, spec->name, NULL);
        spec->name = spec_keep(spec, name);
    }
    return true;
}
