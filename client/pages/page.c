/* Text from jobs reaches a page in two ways only: escaped, in the title and the plain text, and as JSON that
 * the scripts put into text nodes. Behind that, the page's policy lets nothing load, and runs no script but
 * ours. */
#include "client/pages/page.h"

#include "schema/util/embed.h"
#include "schema/util/text.h"

#define SITE_GENERATOR "matrixctl site"

extern const EmbeddedFile embedded_shell[], embedded_style[], embedded_common[], embedded_report[],
    embedded_index[], embedded_history[];

static void append_files(GString *text, const EmbeddedFile *files)
{
    for (; files->name; files++)
        g_string_append(text, files->data);
}

/* As a Content-Security-Policy names an inline script or style. */
static char *policy_hash(const GString *text)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text->str, (gssize)text->len);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

static char *escape_text(const char *text)
{
    g_autofree char *printable = text_printable(text, true);
    return g_markup_escape_text(printable, -1);
}

/* Without a "<", nothing can end the element that holds the data. JSON has them only inside strings. */
static char *escape_json(const char *json)
{
    GString *safe = g_string_sized_new(strlen(json));
    for (const char *next; (next = strchr(json, '<')); json = next + 1)
        g_string_append(g_string_append_len(safe, json, next - json), "\\u003c");
    return g_string_free(g_string_append(safe, json), false);
}

/* Replaces each {{name}} in one pass, so that a value is never taken for a name. */
static char *fill(const char *shell, const char *const *names, const char *const *values)
{
    GString *page = g_string_new(NULL);
    for (const char *open; (open = strstr(shell, "{{"));) {
        g_autofree char *name = g_strndup(open + 2, strcspn(open + 2, "}"));
        int index = text_index(name, names);
        g_assert(index >= 0);
        g_string_append(g_string_append_len(page, shell, open - shell), values[index]);
        shell = open + strlen(name) + strlen("{{}}");
    }
    return g_string_free(g_string_append(page, shell), false);
}

char *page_compose(PageKind kind, const char *title, const char *data, const char *plain, const char *stamp)
{
    static const EmbeddedFile *const own_scripts[] = {
        [PAGE_REPORT] = embedded_report, [PAGE_INDEX] = embedded_index, [PAGE_HISTORY] = embedded_history
    };
    g_autoptr(GString) style = g_string_new(NULL);
    g_autoptr(GString) script = g_string_new("\"use strict\";\n");
    append_files(style, embedded_style);
    append_files(script, embedded_common);
    append_files(script, own_scripts[kind]);
    g_autofree char *style_hash = policy_hash(style);
    g_autofree char *script_hash = policy_hash(script);
    g_autofree char *safe_title = escape_text(title);
    g_autofree char *safe_plain = escape_text(plain);
    g_autofree char *safe_data = escape_json(data);
    return fill(embedded_shell->data,
                (const char *[]){ "generator", "stamp", "title", "plain", "data", "style", "style_hash",
                                  "script", "script_hash", NULL },
                (const char *[]){ stamp ? SITE_GENERATOR : "matrixctl report", stamp ? stamp : "", safe_title,
                                  safe_plain, safe_data, style->str, style_hash, script->str, script_hash });
}

bool page_is_of_site(const char *start)
{
    return strstr(start, "<meta name=\"generator\" content=\"" SITE_GENERATOR "\">") != NULL;
}

char *page_read_stamp(const char *start)
{
    static const char opening[] = "<meta name=\"stamp\" content=\"";
    const char *found = strstr(start, opening);
    return found ? g_strndup(found + strlen(opening), strcspn(found + strlen(opening), "\"")) : NULL;
}

json_t *page_number(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return json_finite(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.6g", value), NULL));
}
