#include "daemon/analysis/environments.h"

/* Adds the facts to `flat`, with nested ones under dotted keys. */
static void flatten(json_t *flat, const char *prefix, json_t *facts)
{
    /* These follow from the revisions, which are meant to differ, or say nothing of the code. */
    static const char *const expected[] = { "build",      "libraries", "library_sha256", "gpu_work",
                                            "self_check", "seed",      "spec_variables", NULL };
    const char *name;
    json_t *value;
    json_object_foreach(facts, name, value) {
        g_autofree char *key = prefix ? g_strjoin(".", prefix, name, NULL) : g_strdup(name);
        if (g_strv_contains(expected, key))
            continue;
        if (json_is_object(value))
            flatten(flat, key, value);
        else
            json_object_set(flat, key, value);
    }
}

/* Null for a fact that is absent. */
static json_t *fact_of(const json_t *flat, const char *key)
{
    json_t *value = json_object_get(flat, key);
    return value ? value : json_null();
}

static void add_all_differences(GPtrArray *differences, ReportVariant *const *variants, size_t count)
{
    g_autoptr(json_t) all = json_object();
    g_autoptr(json_t) by_variant = json_object();
    for (size_t i = 0; i < count; i++) {
        flatten(all, NULL, variants[i]->environment);
        flatten(json_ensure_object(by_variant, variants[i]->name), NULL, variants[i]->environment);
    }
    const char *key, *name;
    json_t *any, *flat;
    json_object_foreach(all, key, any) {
        g_autoptr(FactDifference) difference = fact_difference_new();
        *difference = (FactDifference){ g_strdup(key), json_object() };
        bool differs = false;
        json_object_foreach(by_variant, name, flat) {
            json_object_set(difference->values, name, fact_of(flat, key));
            differs = differs || !json_equal(any, fact_of(flat, key));
        }
        if (differs)
            g_ptr_array_add(differences, g_steal_pointer(&difference));
    }
}

static bool is_set_by_spec(const ReportVariant *variant, const char *variable)
{
    size_t index;
    json_t *name;
    json_array_foreach(json_object_get(variant->environment, "spec_variables"), index, name)
        if (streq(json_string_value(name), variable))
            return true;
    return false;
}

/* Whether it is in a variable that every variant either lacks or has from the spec. A value that came from
 * the daemon or a launcher is one that the spec's author may not know of. */
static bool is_intended(const FactDifference *difference, ReportVariant *const *variants, size_t count)
{
    static const char prefix[] = "variables.";
    if (!g_str_has_prefix(difference->key, prefix))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool has_it = !json_is_null(json_object_get(difference->values, variants[i]->name));
        if (has_it && !is_set_by_spec(variants[i], difference->key + strlen(prefix)))
            return false;
    }
    return true;
}

void environments_add_differences(GPtrArray *differences, ReportVariant *const *variants, size_t count)
{
    g_autoptr(GPtrArray) all = records_new(fact_difference_type());
    add_all_differences(all, variants, count);
    EACH(const FactDifference, difference, all)
        if (!is_intended(difference, variants, count))
            g_ptr_array_add(differences, fact_difference_copy(difference));
}

void environments_add_lasting_differences(GPtrArray *differences, ReportVariant *first, ReportVariant *second)
{
    static const char passing[] =
        "^(load|load_after|spec_sha256|module_sha256|foreign_processes|slurm\\.job|gpu_after\\..*|"
        "gpu\\.(sm_clock_mhz|memory_clock_mhz|temperature_c|power_w|throttled_by|index))$";
    g_autoptr(GPtrArray) all = records_new(fact_difference_type());
    add_all_differences(all, (ReportVariant *[]){ first, second }, 2);
    EACH(const FactDifference, difference, all)
        if (!g_regex_match_simple(passing, difference->key, 0, 0))
            g_ptr_array_add(differences, fact_difference_copy(difference));
}

static gboolean is_same_change(const void *a, const void *b)
{
    const FactChange *first = a, *second = b;
    return streq(first->key, second->key) && json_equal(first->before, second->before) &&
           json_equal(first->after, second->after);
}

void environments_add_changes(GPtrArray *changes, const ReportVariant *before, const ReportVariant *after)
{
    ReportVariant first = { .name = "before", .environment = before ? before->environment : NULL };
    ReportVariant second = { .name = "after", .environment = after->environment };
    g_autoptr(GPtrArray) differences = records_new(fact_difference_type());
    environments_add_lasting_differences(differences, &first, &second);
    EACH(const FactDifference, difference, differences) {
        FactChange change = { difference->key, json_object_get(difference->values, "before"),
                              json_object_get(difference->values, "after") };
        if (g_ptr_array_find_with_equal_func(changes, &change, is_same_change, NULL))
            continue;
        FactChange *kept = fact_change_new();
        *kept = (FactChange){ g_strdup(change.key), json_incref(change.before), json_incref(change.after) };
        g_ptr_array_add(changes, kept);
    }
}
