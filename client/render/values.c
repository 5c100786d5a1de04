#include "client/render/values.h"

#include <math.h>

#include "schema/util/text.h"

char *values_revision(const json_t *object)
{
    const char *revision = json_get_text(object, "revision");
    return revision ? g_strdup_printf("%.10s%s", revision, json_get_bool(object, "dirty") ? "+" : "") : NULL;
}

char *values_ratio(const json_t *row)
{
    double ratio = json_get_number(row, "ratio"), low = json_get_number(row, "low"),
           high = json_get_number(row, "high");
    if (isnan(ratio))
        return NULL;
    int digits = ratio >= 100 ? 0 : ratio >= 10 ? 1 : ratio >= 0.1 ? 2 : (int)ceil(-log10(ratio)) + 1;
    if (isnan(low) || isnan(high))
        return g_strdup_printf("%.*f×", digits, ratio);
    if (high / ratio > 1000)
        return g_strdup_printf("%.*f× [0, ∞]", digits, ratio);
    return g_strdup_printf("%.*f× [%.*f, %.*f]", digits, ratio, digits, low, digits, high);
}

char *values_plain(const json_t *value)
{
    if (!value || json_is_null(value))
        return NULL;
    return json_is_string(value) ? g_strdup(json_string_value(value)) : json_to_line(value);
}

char *values_change(const json_t *change)
{
    g_autofree char *before = values_plain(json_object_get(change, "before"));
    g_autofree char *after = values_plain(json_object_get(change, "after"));
    return g_strdup_printf("%s: %.60s → %.60s", json_get_text(change, "key"), before ? before : "(none)",
                           after ? after : "(none)");
}

static char *describe_search(const json_t *result)
{
    const json_t *range = json_object_get(result, "range");
    const char *kind = json_get_text(result, "kind"), *name = json_get_text(result, "case");
    if (json_get_text(result, "error"))
        return g_strconcat("It could not be bisected: ", json_get_text(result, "error"), NULL);
    if (json_get_text(result, "doubt"))
        return g_strdup_printf("It could not be told whether %.10s is worse than %.10s: %s.",
                               json_get_text_or(result, "bad", ""), json_get_text_or(result, "good", ""),
                               json_get_text(result, "doubt"));
    if (!json_get_bool(result, "confirmed"))
        return g_strdup_printf(
            "Nothing to bisect: side by side, %.10s is neither slower than %.10s nor wrong.",
            json_get_text_or(result, "bad", ""), json_get_text_or(result, "good", ""));
    GString *text = g_string_new(NULL);
    if (json_get_text(result, "revision"))
        g_string_printf(text, "The first bad commit is %s (%s): ", json_get_text(result, "revision"),
                        json_get_text_or(result, "subject", ""));
    else
        g_string_printf(text, "The first bad commit is one of %zu, which could not be told apart: ",
                        json_array_size(range));
    double own = json_get_number(result, "revision_ratio"), whole = json_get_number(result, "ratio");
    if (streq(kind, "slower"))
        g_string_append_printf(text, "%s goes to %.2f×", name ? name : "", isnan(own) ? whole : own);
    else if (streq(kind, "counter"))
        g_string_append_printf(text, "%s raises %s past gate.max_increase", name ? name : "",
                               json_get_text_or(result, "counter", ""));
    else
        g_string_append_printf(text, "%s fails%s", name ? name : "the check", name ? " parity" : "");
    if (streq(kind, "slower") && fabs(log(own)) < 0.75 * fabs(log(whole)))
        g_string_append_printf(text, ", of %.2f× in all; bisect from there for the rest", whole);
    for (size_t i = 0; json_array_size(range) > 1 && i < MIN(json_array_size(range), 20); i++)
        g_string_append_printf(text, "%s%.10s", i ? ", " : ". The suspects are ", json_text_at(range, i));
    return g_string_free(g_string_append_c(text, '.'), false);
}

char *values_bisection(const json_t *result)
{
    g_autofree char *finding = describe_search(result);
    return g_strconcat(finding,
                       json_get_bool(result, "dirty")
                           ? " The job's uncommitted changes were left out, and may be the cause."
                           : NULL,
                       NULL);
}
