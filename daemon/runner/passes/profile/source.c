/* A function is untouched if the other variant's file has its text. That needs no repository, so it serves
 * for installed packages too. */
#include "daemon/runner/passes/profile/source.h"

#include "schema/util/fs.h"

enum { LARGEST_SOURCE_BYTES = 64 << 20 };

static const char *after(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static const char *after_quoted(const char *text, const char *quote)
{
    for (text += strlen(quote); *text && strncmp(text, quote, strlen(quote)) != 0; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '\n' && !quote[1])
            return text;
    }
    return *text ? text + strlen(quote) : text;
}

/* Past a comment, a string, or else one character. */
static const char *after_token(const char *text, bool is_python)
{
    if (is_python ? *text == '#' : !strncmp(text, "//", 2))
        return text + strcspn(text, "\n");
    if (!is_python && !strncmp(text, "/*", 2))
        return after(text + 2, "*/");
    if (is_python && (!strncmp(text, "\"\"\"", 3) || !strncmp(text, "'''", 3)))
        return after_quoted(text, *text == '"' ? "\"\"\"" : "'''");
    /* Outside Python an apostrophe may also part digits, or name a lifetime. */
    bool is_character = *text == '\'' && (is_python || text[1] == '\\' || (text[1] && text[2] == '\''));
    if (*text == '"' || is_character)
        return after_quoted(text, *text == '"' ? "\"" : "'");
    return text + 1;
}

static int nesting(char character)
{
    return (strchr("([{", character) != NULL) - (strchr(")]}", character) != NULL);
}

static const char *end_of_braces(const char *text)
{
    for (int depth = 0; *text; text = after_token(text, false)) {
        depth += nesting(*text);
        if (*text == '}' && depth <= 0 && !strchr(",{", text[1 + strspn(text + 1, " \t\r\n")] ?: ' '))
            return text + 1;
        if (*text == ';' && depth <= 0)
            return NULL;
    }
    return NULL;
}

/* A decorated function starts at its first decorator. */
static const char *end_of_indentation(const char *text)
{
    size_t indentation = strspn(text, " \t");
    bool in_decorator = text[indentation] == '@';
    const char *end = text;
    for (int depth = 0; *text;) {
        if (*text == '\n' && depth <= 0) {
            const char *next = text + 1 + strspn(text + 1, " \t");
            bool is_blank = strchr("\r\n#", *next) != NULL;
            if (!is_blank && !in_decorator && (size_t)(next - text - 1) <= indentation)
                break;
            in_decorator = in_decorator && (is_blank || *next == '@');
        }
        depth += nesting(*text);
        bool counts = !g_ascii_isspace(*text) && *text != '#';
        text = after_token(text, true);
        if (counts)
            end = text;
    }
    return end;
}

char *source_definition(const char *text, int line, bool is_python)
{
    for (int i = 1; i < line && *text; i++)
        text = after(text, "\n");
    const char *end = is_python ? end_of_indentation(text) : end_of_braces(text);
    return line > 0 && end && end > text ? g_strndup(text, (size_t)(end - text)) : NULL;
}

static char *read_source(const char *path)
{
    char *text = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && fs_size(path) <= LARGEST_SOURCE_BYTES)
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* Whether the other variant's file lacks the function as this variant has it. */
static Maybe is_lacking(const Function *function, const Places *places, int variant)
{
    const Site *site = function->site[variant], *other = function->site[!variant];
    if (!site || !site->path)
        return MAYBE_UNKNOWN;
    g_autofree char *path = places_locate(places, variant, site->path);
    g_autofree char *twin = other && other->path ? places_locate(places, !variant, other->path)
                                                 : places_twin(places, variant, path);
    /* Two builds of one path may have been made from different versions of it. */
    if (!twin || (streq(path, twin) && site->library && (!other || site->library != other->library)))
        return MAYBE_UNKNOWN;
    g_autofree char *text = read_source(path);
    g_autofree char *other_text = read_source(twin);
    if (!text || (!other_text && other))
        return MAYBE_UNKNOWN;
    if (!other_text || streq(text, other_text))
        return other_text ? MAYBE_NO : MAYBE_YES;
    /* Cython's C has the numbers of the source's lines, so an edit changes every function below it. */
    if (g_str_has_prefix(site->name, "__pyx_"))
        return MAYBE_UNKNOWN;
    g_autofree char *definition = source_definition(text, site->line, site->kind == SITE_PYTHON);
    if (!definition)
        return MAYBE_UNKNOWN;
    return strstr(other_text, definition) ? MAYBE_NO : MAYBE_YES;
}

Maybe source_is_touched(const Function *function, const Places *places)
{
    /* Both ways, since a Python function that has lost its last lines is still within its old self. */
    Maybe before = is_lacking(function, places, BEFORE), after = is_lacking(function, places, AFTER);
    return MAX(before, after);
}
