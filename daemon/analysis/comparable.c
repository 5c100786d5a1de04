#include "daemon/analysis/comparable.h"

#include "schema/util/text.h"

typedef enum { KIND_DEVICE, KIND_DRIVER, KIND_PACKAGES, KIND_WORKLOAD, N_KINDS } Kind;
static const char *const kind_names[] = { "device", "driver", "packages", "workload", NULL };

/* Each is a member of a report's variant, or else of its environment or of a `group` in that. */
typedef struct {
    const char *key, *group;
    Kind kind;
    bool in_environment;
    bool is_of_all_cases; /* it may differ in what only some of them use */
} Fact;

static const Fact facts[] = {
    { "device", .kind = KIND_DEVICE },
    { "driver", "gpu", KIND_DRIVER, .in_environment = true },
    { "cuda_driver", NULL, KIND_DRIVER, .in_environment = true },
    { "python", NULL, KIND_PACKAGES, .in_environment = true },
    { "cuda_runtime", NULL, KIND_PACKAGES, .in_environment = true },
    { "packages", NULL, KIND_PACKAGES, .in_environment = true },
    { "image_sha256", NULL, KIND_PACKAGES, .in_environment = true },
    { "files", NULL, KIND_WORKLOAD, .in_environment = true, .is_of_all_cases = true },
    { "workload", .kind = KIND_WORKLOAD, .is_of_all_cases = true },
    { "method", .kind = KIND_WORKLOAD },
};

/* NULL if the variant does not say. */
static json_t *value_of(const ReportVariant *variant, const Fact *fact)
{
    g_autoptr(json_t) members = report_variant_to_json(variant);
    const json_t *holder = fact->in_environment ? variant->environment : members;
    json_t *value = json_object_get(fact->group ? json_object_get(holder, fact->group) : holder, fact->key);
    const char *text = json_string_value(value);
    return json_is_null(value) || streq(text, "") || streq(text, "unknown") ? NULL : json_incref(value);
}

static char *show(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return value ? json_to_line(value) : g_strdup("(none)");
    return g_strndup(text, text_is_object_name(text) ? 12 : strlen(text));
}

static void describe(GPtrArray *lines, const char *label, json_t *first, json_t *second)
{
    if (json_equal(first, second))
        return;
    if (json_is_object(first) && json_is_object(second)) {
        g_autoptr(json_t) all = json_copy(first);
        json_object_update(all, second);
        const char *key;
        json_t *value;
        json_object_foreach(all, key, value)
            describe(lines, key, json_object_get(first, key), json_object_get(second, key));
        return;
    }
    g_autofree char *before = show(first);
    g_autofree char *after = show(second);
    texts_printf(lines, "%s: %s → %s", label, before, after);
}

static bool read_allowed(const GPtrArray *across, bool allowed[N_KINDS], GError **error)
{
    EACH(const char, word, across) {
        int kind = text_index(word, kind_names);
        if (kind < 0) {
            g_autofree char *message = text_unknown("difference", word, kind_names);
            return fail(error, ERROR_INPUT, "--across: %s", message);
        }
        allowed[kind] = true;
    }
    /* Another device is on another host as a rule. */
    allowed[KIND_DRIVER] = allowed[KIND_DRIVER] || allowed[KIND_DEVICE];
    return true;
}

bool comparable_check(const ReportVariant *first, const ReportVariant *second, bool is_told_by_case,
                      const GPtrArray *across, GPtrArray *notes, GError **error)
{
    bool allowed[N_KINDS] = { 0 };
    if (!read_allowed(across, allowed, error))
        return false;
    g_autoptr(GPtrArray) refused = texts_new();
    g_autoptr(GPtrArray) kinds = texts_new();
    for (const Fact *fact = facts; fact < facts + G_N_ELEMENTS(facts); fact++) {
        g_autoptr(json_t) before = value_of(first, fact);
        g_autoptr(json_t) after = value_of(second, fact);
        if (fact->kind == KIND_DEVICE && (!before || !after))
            texts_add_once(notes, "The device is not known for both variants, so it may differ.");
        if (!before || !after || json_equal(before, after))
            continue;
        if (is_told_by_case && fact->is_of_all_cases && !allowed[fact->kind])
            continue;
        if (!allowed[fact->kind]) {
            describe(refused, fact->key, before, after);
            texts_add_once(kinds, kind_names[fact->kind]);
        } else if (!fact->in_environment) {
            g_autoptr(GPtrArray) lines = texts_new();
            describe(lines, fact->key, before, after);
            g_autofree char *note = g_strconcat("Compared across ", lines->pdata[0], ".", NULL);
            texts_add_once(notes, note);
        }
    }
    if (refused->len == 0)
        return true;
    g_autofree char *list = texts_join(refused, "\n  ");
    g_autofree char *option = texts_join(kinds, ",");
    return fail(error, ERROR_INPUT,
                "%s and %s are not alike:\n  %s\nhint: if that is the point, pass --across %s", first->name,
                second->name, list, option);
}

/* What follows a dash stands for the spec's variables, and two settings of those are there to be compared. */
static bool is_same_code(const char *edition, const char *other)
{
    size_t length = strcspn(edition, "-");
    return length == strcspn(other, "-") && strncmp(edition, other, length) == 0;
}

/* An imported variant has no digest of its whole workload, by which a case without an edition is judged. */
bool comparable_cases(const ReportVariant *first, const Version *on_first, const ReportVariant *second,
                      const Version *on_second)
{
    if (on_first->edition && on_second->edition)
        return is_same_code(on_first->edition, on_second->edition);
    if (on_first->edition || on_second->edition)
        return first->role != ROLE_IMPORTED || second->role != ROLE_IMPORTED;
    return second->role != ROLE_IMPORTED || streq(on_first->workload, on_second->workload);
}
