#include "client/exchange/merge.h"

#include "schema/formats/decode.h"
#include "schema/formats/ginkgo.h"

static json_t *parse(const char *text, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    g_autoptr(json_t) problems = decode_json("the file", 1, copy, strlen(copy), error);
    if (problems && !json_is_array(problems))
        return fail_null(error, ERROR_INPUT, "it is not a list of problems");
    return g_steal_pointer(&problems);
}

/* Returns whether it added any. */
static bool add_records(json_t *problem, const json_t *older)
{
    bool added = false;
    for (const GinkgoSection *section = ginkgo_sections; section->key; section++) {
        json_t *records = json_object_get(older, section->key);
        if (json_object_size(records) == 0)
            continue;
        json_t *own = json_ensure_object(problem, section->key);
        size_t before = json_object_size(own);
        json_object_update_missing(own, records);
        added = added || json_object_size(own) > before;
    }
    return added;
}

char *merge_files(const char *newer, const char *older, GError **error)
{
    g_autoptr(json_t) problems = parse(newer, error);
    /* A file of another kind of job is one run's whole. */
    if (!problems || json_object_get(json_array_get(problems, 0), "results"))
        return NULL;
    g_autoptr(json_t) old_problems = parse(older, error);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool same_unit = ginkgo_infer_unit_ns(problems) == ginkgo_infer_unit_ns(old_problems), added = false;
    json_t *problem;
    size_t index;
    json_array_foreach(problems, index, problem) {
        g_autoptr(Case) id = ginkgo_case(problem, "", NULL, NULL);
        g_hash_table_insert(by_name, g_strdup(id->name), problem);
    }
    json_array_foreach(old_problems, index, problem) {
        g_autoptr(Case) id = ginkgo_case(problem, "", NULL, NULL);
        json_t *own = g_hash_table_lookup(by_name, id->name);
        if (!own)
            json_array_append(problems, problem);
        if (!own || add_records(own, problem))
            added = true;
    }
    if (added && !same_unit)
        return fail_null(error, ERROR_INPUT, "one file cannot hold both seconds and nanoseconds");
    return added ? decode_to_text(problems) : NULL;
}
