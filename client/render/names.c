#include "client/render/names.h"

#define ELLIPSIS "…"

static size_t length_of(const char *text)
{
    return (size_t)g_utf8_strlen(text, -1);
}

/* The bytes at `at` that go together: an operator's brackets open and close nothing. */
static size_t token_size(const char *at)
{
    static const char *const whole[] = { "operator()", "operator<=>", "operator<<",
                                         "operator>>", "operator->",  "operator<",
                                         "operator>",  "->",          "(anonymous namespace)" };
    for (size_t i = 0; i < G_N_ELEMENTS(whole); i++)
        if (g_str_has_prefix(at, whole[i]))
            return strlen(whole[i]);
    return (size_t)(g_utf8_next_char(at) - at);
}

/* The bracket that closes the one at `open`, or NULL. */
static const char *find_closing(const char *open)
{
    size_t depth = 0;
    for (const char *at = open; *at; at += token_size(at)) {
        if (token_size(at) == 1 && strchr("<(", *at))
            depth++;
        else if (token_size(at) == 1 && strchr(">)", *at) && --depth == 0)
            return at;
    }
    return NULL;
}

/* "std::vector<std::string>" gives "vector<string>". */
static char *without_namespaces(const char *start, const char *end)
{
    GString *text = g_string_new(NULL);
    for (const char *at = start; at < end;) {
        size_t word = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        bool qualifies = word && g_str_has_prefix(at + word, "::");
        size_t size = qualifies ? word + strlen("::") : MAX(word, 1);
        g_string_append_len(text, at, qualifies ? 0 : (gssize)size);
        at += size;
    }
    return g_string_free(text, false);
}

/* Keeps none of the parameters, and `kept` characters of each list of template arguments. A "<lambda>"
 * follows no name, so it is no such list. */
static char *abridge(const char *name, size_t kept)
{
    GString *text = g_string_new(NULL);
    name += g_str_has_prefix(name, "void ") ? strlen("void ") : 0;
    for (const char *at = name; *at; at += token_size(at)) {
        g_string_append_len(text, at, (gssize)token_size(at));
        if (token_size(at) > 1 || !strchr("<(", *at) || at == name || strchr(".:", at[-1]))
            continue;
        const char *close = find_closing(at);
        if (!close)
            return g_string_free(g_string_append(text, at + 1), false);
        g_autofree char *inside = without_namespaces(at + 1, close);
        size_t room = *at == '<' ? kept : 0;
        bool fits = length_of(inside) <= room + 1;
        g_autofree char *start = g_utf8_substring(inside, 0, fits ? -1 : (glong)room);
        g_string_append_printf(text, "%s%s%c", start, fits ? "" : ELLIPSIS, *close);
        at = close;
    }
    return g_string_free(text, false);
}

char *names_outline(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name ? name : "?", -1);
    return abridge(valid, 0);
}

char *names_shorten(const char *name, size_t width)
{
    g_autofree char *valid = g_utf8_make_valid(name ? name : "?", -1);
    if (length_of(valid) <= width)
        return g_steal_pointer(&valid);
    g_autofree char *best = abridge(valid, 0);
    size_t length = length_of(best);
    if (length > width) {
        /* The end has the function's own name. */
        g_autofree char *start = g_utf8_substring(best, 0, (glong)(width / 4));
        return g_strconcat(start, ELLIPSIS,
                           g_utf8_offset_to_pointer(best, (glong)(length - (width - width / 4 - 1))), NULL);
    }
    for (size_t kept = 4; kept < width; kept += 4) {
        g_autofree char *longer = abridge(valid, kept);
        if (length_of(longer) > width)
            break;
        set_text(&best, longer);
    }
    return g_steal_pointer(&best);
}
