#include "daemon/analysis/comparable.h"

#include "schema/util/text.h"

typedef enum { KIND_DEVICE, KIND_DRIVER, KIND_PACKAGES, KIND_WORKLOAD, N_KINDS } Kind;
static const char *const kind_names[] = { "device", "driver", "packages", "workload", NULL };

/* Each is a path from a report's variant. */
static const struct {
    Kind kind;
    const char *path[4];
} facts[] = {
    { KIND_DEVICE, { "device" } },
    { KIND_DRIVER, { "environment", "gpu", "driver" } },
    { KIND_DRIVER, { "environment", "cuda_driver" } },
    { KIND_PACKAGES, { "environment", "python" } },
    { KIND_PACKAGES, { "environment", "cuda_runtime" } },
    { KIND_PACKAGES, { "environment", "packages" } },
    { KIND_WORKLOAD, { "environment", "files" } },
    { KIND_WORKLOAD, { "workload" } },
    { KIND_WORKLOAD, { "method" } },
};

/* NULL if the variant does not say. */
static json_t *fact_of(const json_t *variant, const char *const *path)
{
    json_t *value = (json_t *)variant;
    for (; *path; path++)
        value = json_object_get(value, *path);
    const char *text = json_string_value(value);
    return json_is_null(value) || streq(text, "") || streq(text, "unknown") ? NULL : value;
}

static char *show(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return value ? json_to_line(value) : g_strdup("(none)");
    return g_strndup(text, text_is_object_name(text) ? 12 : strlen(text));
}

static void describe(GString *text, const char *label, json_t *first, json_t *second)
{
    if (json_equal(first, second))
        return;
    if (json_is_object(first) && json_is_object(second)) {
        g_autoptr(json_t) all = json_copy(first);
        json_object_update(all, second);
        const char *key;
        json_t *value;
        json_object_foreach(all, key, value)
            describe(text, key, json_object_get(first, key), json_object_get(second, key));
        return;
    }
    g_autofree char *before = show(first);
    g_autofree char *after = show(second);
    g_string_append_printf(text, "\n  %s: %s → %s", label, before, after);
}

static bool read_allowed(const json_t *across, bool allowed[N_KINDS], GError **error)
{
    for (size_t i = 0; i < json_array_size(across); i++) {
        const char *word = json_text_at(across, i);
        int kind = text_index(word, kind_names);
        if (kind < 0) {
            g_autofree char *message = text_unknown("difference", word ? word : "", kind_names);
            return fail(error, ERROR_INPUT, "--across: %s", message);
        }
        allowed[kind] = true;
    }
    /* Another device is on another host as a rule. */
    allowed[KIND_DRIVER] = allowed[KIND_DRIVER] || allowed[KIND_DEVICE];
    return true;
}

bool comparable_check(const json_t *pair, const json_t *across, json_t *notes, GError **error)
{
    bool allowed[N_KINDS] = { 0 };
    if (!read_allowed(across, allowed, error))
        return false;
    g_autoptr(GString) refused = g_string_new(NULL);
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const char *const *path = facts[i].path, *kind = kind_names[facts[i].kind];
        json_t *first = fact_of(json_array_get(pair, 0), path),
               *second = fact_of(json_array_get(pair, 1), path);
        if (facts[i].kind == KIND_DEVICE && (!first || !second))
            json_append_once(notes, "The device is not known on both sides, so it may differ.");
        if (!first || !second || json_equal(first, second))
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        describe(text, path[2] ? path[2] : path[1] ? path[1] : path[0], first, second);
        if (allowed[facts[i].kind] && !path[1]) {
            g_autofree char *note = g_strconcat("Compared across ", text->str + strlen("\n  "), ".", NULL);
            json_append_once(notes, note);
        } else if (!allowed[facts[i].kind]) {
            g_string_append(refused, text->str);
            if (!strstr(kinds->str, kind))
                g_string_append_printf(kinds, "%s%s", kinds->len ? "," : "", kind);
        }
    }
    return refused->len == 0 ||
           fail(error, ERROR_INPUT,
                "%s and %s are not alike:%s\nhint: if that is the point, pass --across %s",
                json_get_text(json_array_get(pair, 0), "name"),
                json_get_text(json_array_get(pair, 1), "name"), refused->str, kinds->str);
}
