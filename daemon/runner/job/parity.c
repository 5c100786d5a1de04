#include "daemon/runner/job/parity.h"

#include <math.h>

#include "daemon/runner/job/elements.h"
#include "daemon/runner/job/leeway.h"
#include "daemon/runner/job/show.h"

enum { MOST_SEPARATE_OUTPUTS = 64 };

typedef struct {
    const ParityRule *rule;
    GString *place;  /* such as result["x"][3] */
    GString *output; /* the same, without the indexes of arrays, of columns and of long lists and maps */
    char *label;     /* the outermost part of `place` */
    GPtrArray *differences;
    GHashTable *by_output; /* those of floats */
    Leeway *leeway;        /* NULL if there is no tolerance, or nobody asked */
    char *doubt;           /* the first difference that may not matter */
} Comparison;

/* These return false after a difference that is not of floats. */
static bool compare(Comparison *comparison, const Value *reference, const Value *other, int depth);

/* Takes both descriptions. */
static Difference *add_difference(Comparison *comparison, char *reference, char *other, const char *remark)
{
    Difference *difference = g_new0(Difference, 1);
    difference->label = g_strdup(comparison->label);
    difference->message =
        g_strdup_printf("%s: %s %s, %s %s%s", comparison->place->str, comparison->rule->reference_name,
                        reference, comparison->rule->other_name, other, remark);
    g_ptr_array_add(comparison->differences, difference);
    g_free(reference);
    g_free(other);
    return difference;
}

static bool differ(Comparison *comparison, char *reference, char *other, const char *remark)
{
    add_difference(comparison, reference, other, remark);
    return false;
}

static bool differ_wholly(Comparison *comparison, const Value *reference, const Value *other)
{
    return differ(comparison, show_value(reference), show_value(other), "");
}

static char *show_errors(const Value *array, const Errors *errors)
{
    g_autofree char *count = g_strdup_printf("%zu of %zu elements differ", errors->differing, array->count);
    if (!value_is_floating(array))
        return array->count > 1 ? g_strdup_printf(" (%s)", count) : g_strdup("");
    GString *text = g_string_new(" (");
    if (array->count > 1)
        g_string_append_printf(text, "%s; largest ", count);
    g_string_append_printf(text, "error %.3g absolute", errors->absolute);
    if (errors->furthest != errors->first)
        show_index(g_string_append(text, " at "), array, errors->furthest);
    g_string_append_printf(text, ", %.3g relative)", errors->relative);
    return g_string_free(text, false);
}

static Difference *add_elements(Comparison *comparison, const Value *reference, const Value *other,
                                const Errors *errors)
{
    size_t mark = comparison->place->len;
    show_index(comparison->place, reference, errors->first);
    g_autofree char *remark = show_errors(other, errors);
    Difference *difference = add_difference(comparison, show_element(reference, errors->first),
                                            show_element(other, errors->first), remark);
    g_string_truncate(comparison->place, mark);
    return difference;
}

static void add_floats(Comparison *comparison, const Value *reference, const Value *other,
                       const Errors *errors)
{
    g_autofree char *output = g_strconcat(comparison->output->str, " ", other->type_name, NULL);
    Difference *difference = g_hash_table_lookup(comparison->by_output, output);
    if (!difference) {
        difference = add_elements(comparison, reference, other, errors);
        difference->output = g_steal_pointer(&output);
        difference->tolerance_key = tolerance_key(other->type_name);
        difference->is_narrow = elements_are_narrow(other);
        g_hash_table_insert(comparison->by_output, difference->output, difference);
    }
    difference->arrays++;
    difference->absolute = fmax(difference->absolute, errors->absolute);
    difference->relative = fmax(difference->relative, errors->relative);
    difference->magnitude = fmax(difference->magnitude, errors->magnitude);
}

static bool compare_arrays(Comparison *comparison, const Value *reference, const Value *other)
{
    bool alike = (streq(reference->type_name, other->type_name) || comparison->rule->is_expectation) &&
                 reference->dimensions == other->dimensions;
    for (size_t i = 0; alike && i < reference->dimensions; i++)
        alike = value_extent(reference, i) == value_extent(other, i);
    if (!alike)
        return differ_wholly(comparison, reference, other);

    g_auto(Aligned) aligned = elements_align(reference, other);
    if (comparison->leeway)
        leeway_add(comparison->leeway, comparison->output->str, &aligned.reference, &aligned.other);
    Errors errors = elements_errors(comparison->rule, &aligned.reference, &aligned.other);
    if (errors.differing == 0)
        return true;
    if (value_is_floating(other))
        add_floats(comparison, &aligned.reference, &aligned.other, &errors);
    else
        add_elements(comparison, &aligned.reference, &aligned.other, &errors);
    return value_is_floating(other);
}

/* A stray byte elsewhere does not make a log binary. */
static bool is_binary(const Value *text, size_t line_start)
{
    const char *line = text->data + line_start;
    size_t left = text->size_bytes - line_start;
    const char *end = memchr(line, '\n', left);
    return text->kind == VALUE_BYTES || memchr(text->data, '\0', text->size_bytes) ||
           !g_utf8_validate_len(line, end ? (size_t)(end - line) : left, NULL);
}

static bool compare_strings(Comparison *comparison, const Value *reference, const Value *other)
{
    size_t common = MIN(reference->size_bytes, other->size_bytes), at = 0, line = 1, start = 0;
    for (; at < common && reference->data[at] == other->data[at]; at++) {
        line += reference->data[at] == '\n';
        start = reference->data[at] == '\n' ? at + 1 : start;
    }
    if (at == reference->size_bytes && at == other->size_bytes)
        return true;
    if (is_binary(reference, start) || is_binary(other, start)) {
        g_string_append_printf(comparison->place, "[%zu]", at);
        return differ(comparison, show_byte(reference, at), show_byte(other, at), "");
    }
    if (line > 1 || memchr(reference->data, '\n', reference->size_bytes) ||
        memchr(other->data, '\n', other->size_bytes))
        g_string_append_printf(comparison->place, ", line %zu", line);
    if (at - start > SHOWN_BYTES / 2) {
        g_string_append_printf(comparison->place, ", from byte %zu", at - start);
        start = at;
    }
    bool only_newline = at == common && (at < other->size_bytes ? other : reference)->data[at] == '\n';
    return differ(comparison, show_line(reference, start), show_line(other, start),
                  only_newline ? " (only one goes on to another line)" : "");
}

static bool compare_sequences(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (reference->length != other->length)
        return differ_wholly(comparison, reference, other);
    const Value *computed = comparison->rule->is_expectation ? other : reference;
    bool separate = computed->kind == VALUE_LIST && computed->length <= MOST_SEPARATE_OUTPUTS;
    size_t mark = comparison->place->len, output_mark = comparison->output->len;
    for (size_t i = 0; i < reference->length; i++) {
        Value a = value_item(reference, i), b = value_item(other, i);
        char index[32];
        snprintf(index, sizeof index, "[%zu]", i);
        g_string_append(comparison->place, index);
        if (separate)
            g_string_append(comparison->output, index);
        if (!compare(comparison, &a, &b, depth + 1))
            return false;
        g_string_truncate(comparison->place, mark);
        g_string_truncate(comparison->output, output_mark);
    }
    return true;
}

/* Whether it is worth writing a sparse array out, which could take any amount of memory. */
static bool has_shape_of(const Value *list, const Value *sparse)
{
    Value part = *list;
    for (size_t i = 0; i < sparse->dimensions; i++) {
        if (!value_is_sequence(&part) || part.length != value_extent(sparse, i))
            return false;
        if (part.length == 0)
            return true;
        part = value_item(&part, 0);
    }
    return true;
}

static bool compare_sparse_with_list(Comparison *comparison, const Value *reference, const Value *other,
                                     int depth)
{
    if (reference->kind == VALUE_SPARSE ? !has_shape_of(other, reference) : !has_shape_of(reference, other))
        return differ_wholly(comparison, reference, other);
    g_auto(Aligned) aligned = elements_align(reference, other);
    return compare(comparison, &aligned.reference, &aligned.other, depth);
}

static void enter_key(Comparison *comparison, const Value *key, int depth)
{
    if (depth > 0 && !streq(comparison->place->str, "error")) {
        show_key(comparison->place, key);
        return;
    }
    g_autofree char *name = g_utf8_make_valid(key->data, (gssize)key->size_bytes);
    g_string_append_printf(comparison->place, "%s%s", depth > 0 ? " " : "", name);
    if (depth == 0) {
        g_free(comparison->label);
        comparison->label = g_steal_pointer(&name);
    }
}

static bool compare_present(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    return reference && other ? compare(comparison, reference, other, depth + 1)
                              : differ_wholly(comparison, reference, other);
}

/* For an attribute that is not known to matter: a difference in it fails nothing, but leaves a doubt. */
static void compare_in_doubt(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (comparison->doubt)
        return;
    g_autoptr(GPtrArray) differences = g_ptr_array_new_with_free_func(parity_free_difference);
    g_autoptr(GHashTable) by_output = g_hash_table_new(g_str_hash, g_str_equal);
    Comparison aside = *comparison;
    aside.differences = differences;
    aside.by_output = by_output;
    aside.leeway = NULL;
    compare_present(&aside, reference, other, depth);
    g_autofree char *mismatch = parity_describe(differences);
    comparison->doubt = aside.doubt;
    if (mismatch && !comparison->doubt)
        comparison->doubt = g_strconcat(mismatch, "; that may not matter: return plain data", NULL);
}

static bool key_has_prefix(const Value *key, const char *prefix)
{
    return key->size_bytes >= strlen(prefix) && memcmp(key->data, prefix, strlen(prefix)) == 0;
}

/* Only a call that changes what the reference's left alone is wrong: where both do, it is an output. */
static bool compare_inputs(Comparison *comparison, const Value *reference, const Value *other)
{
    if (!reference || !other || reference->kind != VALUE_MAP || other->kind != VALUE_MAP)
        return true;
    for (size_t i = 0; i < other->length; i++) {
        const Value *key = value_key(other, i);
        size_t match = value_find(reference, key->data, key->size_bytes, i);
        Value changed = value_entry(other, i);
        if (changed.kind != VALUE_TEXT || match == reference->length ||
            value_entry(reference, match).kind != VALUE_NONE)
            continue;
        g_autofree char *input = g_utf8_make_valid(changed.data, (gssize)changed.size_bytes);
        g_string_assign(comparison->place, "input");
        return differ(comparison, g_strdup_printf("leaves the %s alone", input), g_strdup("changes it"),
                      "; if that is meant, put it back with reset=");
    }
    return true;
}

/* A command's file outside its folder may have a name of its own on each variant. */
static bool is_written_elsewhere(const Value *key, const Value *other)
{
    return (key_has_prefix(key, "file /") || key_has_prefix(key, "file $")) && other &&
           other->kind == VALUE_NONE;
}

/* Compares what two maps have under a key. Either may be NULL. An object may gain private attributes, such as
 * a table that makes it faster; if it lost one, it may keep the same thing in another way. */
static bool compare_under_key(Comparison *comparison, const Value *key, const Value *reference,
                              const Value *other, int depth)
{
    GHashTable *ignored = comparison->rule->ignored;
    if (depth == 0 && ignored && g_hash_table_contains(ignored, comparison->label))
        return true;
    if (depth == 0 && streq(comparison->label, "<inputs>"))
        return compare_inputs(comparison, reference, other);
    if (depth == 0 && is_written_elsewhere(key, other)) {
        if (!comparison->doubt)
            comparison->doubt = g_strdup_printf("%s: only %s writes it, so it was not compared",
                                                comparison->label, comparison->rule->reference_name);
        return true;
    }
    if (key_has_prefix(key, "<~") && (!reference || !other))
        return true;
    bool is_private = key_has_prefix(key, "<._") || key_has_prefix(key, "<?_");
    bool is_private_to_one = is_private && (!reference || !other);
    if (depth == 0 || !(is_private_to_one || key_has_prefix(key, "<?")))
        return compare_present(comparison, reference, other, depth);
    if (reference || !is_private_to_one)
        compare_in_doubt(comparison, reference, other, depth);
    return true;
}

static bool compare_entries(Comparison *comparison, const Value *key, const Value *reference,
                            const Value *other, bool separate, int depth)
{
    size_t mark = comparison->place->len, output_mark = comparison->output->len;
    enter_key(comparison, key, depth);
    if (separate)
        g_string_append(comparison->output, comparison->place->str + mark);
    bool go_on = compare_under_key(comparison, key, reference, other, depth);
    g_string_truncate(comparison->place, mark);
    g_string_truncate(comparison->output, output_mark);
    return go_on || depth == 0;
}

static bool compare_maps(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    bool separate = depth == 0 || reference->length <= MOST_SEPARATE_OUTPUTS;
    size_t matched = 0;
    for (size_t i = 0; i < reference->length; i++) {
        const Value *key = value_key(reference, i);
        size_t match = value_find(other, key->data, key->size_bytes, i);
        bool found = match < other->length;
        Value a = value_entry(reference, i), b = found ? value_entry(other, match) : a;
        matched += found;
        if (!compare_entries(comparison, key, &a, found ? &b : NULL, separate, depth))
            return false;
    }
    if (matched == other->length && matched == reference->length)
        return true;
    if (depth == 0 && comparison->rule->is_expectation)
        return true;
    for (size_t i = 0; i < other->length; i++) {
        const Value *key = value_key(other, i);
        Value extra = value_entry(other, i);
        if (value_find(reference, key->data, key->size_bytes, i) == reference->length &&
            !compare_entries(comparison, key, NULL, &extra, separate, depth))
            return false;
    }
    return true;
}

static bool have_same_bytes(const Value *a, const Value *b)
{
    return a->size_bytes == b->size_bytes && memcmp(a->data, b->data, a->size_bytes) == 0;
}

static const Value *content_of(const Value *value)
{
    return value_is_object(value) ? &value->items[OBJECT_CONTENT] : value;
}

/* Labels say nothing of whether the tolerance suits the values. */
static bool compare_facts(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    Leeway *leeway = g_steal_pointer(&comparison->leeway);
    bool go_on = compare(comparison, &reference->items[OBJECT_FACTS], &other->items[OBJECT_FACTS], depth);
    comparison->leeway = leeway;
    return go_on;
}

/* One variant has facts beside its content, such as a unit, that the other has nothing to set against. */
static bool compare_converted(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    bool of_reference = reference->kind == VALUE_CONVERTED;
    const Value *facts = &(of_reference ? reference : other)->items[OBJECT_FACTS];
    if (!comparison->doubt && facts->length > 0) {
        GString *doubt = g_string_new(comparison->place->str);
        show_key(doubt, value_key(facts, 0));
        g_string_append_printf(doubt, ": only %s has it, so it was not compared: return plain data",
                               of_reference ? comparison->rule->reference_name
                                            : comparison->rule->other_name);
        comparison->doubt = g_string_free(doubt, false);
    }
    return of_reference ? compare(comparison, content_of(reference), other, depth)
                        : compare(comparison, reference, content_of(other), depth);
}

/* At least one of the two is an object. */
static bool compare_objects(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (value_is_object(reference) && value_is_object(other) &&
        have_same_bytes(&reference->items[OBJECT_TITLE], &other->items[OBJECT_TITLE])) {
        bool is_wanted_whole = comparison->leeway && !leeway_has_checked_floats(comparison->leeway);
        if (!is_wanted_whole && have_same_bytes(reference, other))
            return true;
        return compare_facts(comparison, reference, other, depth) &&
               compare(comparison, content_of(reference), content_of(other), depth);
    }
    if (comparison->rule->is_expectation && !value_is_object(reference))
        return compare(comparison, reference, content_of(other), depth);
    if (reference->kind == VALUE_CONVERTED || other->kind == VALUE_CONVERTED)
        return compare_converted(comparison, reference, other, depth);
    if (reference->kind == VALUE_LABELLED)
        return compare(comparison, content_of(reference), other, depth);
    if (other->kind == VALUE_LABELLED)
        return compare(comparison, reference, content_of(other), depth);
    return differ_wholly(comparison, reference, other);
}

static bool compare(Comparison *comparison, const Value *reference, const Value *other, int depth)
{
    if (value_is_object(reference) || value_is_object(other))
        return compare_objects(comparison, reference, other, depth);
    if (value_has_elements(reference) && value_has_elements(other))
        return compare_arrays(comparison, reference, other);
    if (reference->kind == VALUE_SPARSE || other->kind == VALUE_SPARSE)
        return compare_sparse_with_list(comparison, reference, other, depth);
    if (value_is_sequence(reference) && value_is_sequence(other))
        return compare_sequences(comparison, reference, other, depth);
    if (reference->kind != other->kind)
        return differ_wholly(comparison, reference, other);
    if (reference->kind == VALUE_MAP)
        return compare_maps(comparison, reference, other, depth);
    return reference->kind == VALUE_NONE || compare_strings(comparison, reference, other);
}

GPtrArray *parity_check(const ParityRule *rule, const Outcome *reference, const Outcome *other,
                        char **unchecked)
{
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GHashTable) by_output = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Leeway) leeway = unchecked ? leeway_new(rule) : NULL;
    Comparison comparison = { .rule = rule,
                              .place = place,
                              .output = output,
                              .differences = g_ptr_array_new_with_free_func(parity_free_difference),
                              .by_output = by_output,
                              .leeway = leeway };
    compare(&comparison, outcome_root(reference), outcome_root(other), 0);
    if (leeway && !comparison.doubt)
        comparison.doubt = leeway_describe(leeway);
    if (unchecked)
        *unchecked = g_steal_pointer(&comparison.doubt);
    g_free(comparison.doubt);
    g_free(comparison.label);
    return comparison.differences;
}

GPtrArray *parity_differences(const ParityRule *rule, const Outcome *reference, const Outcome *other)
{
    return parity_check(rule, reference, other, NULL);
}

GPtrArray *parity_check_files(const ParityRule *rule, const char *reference_path, const char *other_path,
                              char **unchecked, GError **error)
{
    g_autoptr(Outcome) reference = outcome_load(reference_path, error);
    g_autoptr(Outcome) other = reference ? outcome_load(other_path, error) : NULL;
    return other ? parity_check(rule, reference, other, unchecked) : NULL;
}

GPtrArray *parity_differences_of_files(const ParityRule *rule, const char *reference_path,
                                       const char *other_path, GError **error)
{
    return parity_check_files(rule, reference_path, other_path, NULL, error);
}
