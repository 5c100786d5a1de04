/* jansson does the parsing. Tokens that it would refuse are first overwritten by others of the same length,
 * so that its lines and columns stay true. A number that is not finite becomes a string of DEL characters. */
#include "schema/formats/decode.h"

#include <math.h>

#define MARK "\x7f"

enum { SAFE_DIGITS = 18 };

/* The position after the string that opens at `at`. */
static size_t skip_string(const char *text, size_t size, size_t at)
{
    for (at++; at < size && text[at] != '"'; at++)
        at += text[at] == '\\';
    return MIN(at + 1, size);
}

/* The code unit of the \u escape at `at`, or -1. */
static int escape_at(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

/* Python writes NUL and lone surrogates, in test parameters for example. */
static void mend_string(char *at, const char *end)
{
    for (; at < end; at++) {
        int unit = escape_at(at, end);
        if ((unit & 0xfc00) == 0xd800 && (escape_at(at + 6, end) & 0xfc00) == 0xdc00)
            at += 6;
        else if (unit == 0 || (unit & 0xf800) == 0xd800)
            for (int i = 0; i < 4; i++)
                at[2 + i] = "fffd"[i];
        at += *at == '\\';
    }
}

static void mend_word(char *word, size_t length)
{
    g_autofree char *copy = g_strndup(word, length);
    char *end;
    if (!isfinite(g_ascii_strtod(copy, &end)) && !*end && length >= 3) {
        memset(word, *MARK, length);
        word[0] = word[length - 1] = '"';
    } else if (length > SAFE_DIGITS && strspn(copy + 1, G_CSET_DIGITS) == length - 1 &&
               !g_ascii_string_to_signed(copy, 10, INT64_MIN, INT64_MAX, NULL, NULL)) {
        /* A double would not hold the last two digits anyway. */
        word[length - 2] = 'e';
        word[length - 1] = '2';
    }
}

static bool is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '-' || c == '+' || c == '.';
}

static void mend(char *text, size_t size)
{
    for (size_t at = 0, end; at < size; at = MAX(end, at + 1)) {
        if (text[at] == '"') {
            end = skip_string(text, size, at);
            mend_string(text + at, text + end);
            continue;
        }
        for (end = at; end < size && is_word_character(text[end]);)
            end++;
        if (end > at)
            mend_word(text + at, end - at);
    }
}

json_t *decode_json(const char *path, int line, char *text, size_t size, GError **error)
{
    json_error_t problem;
    json_t *value = json_loadb(text, size, JSON_DECODE_ANY, &problem);
    if (!value) {
        mend(text, size);
        value = json_loadb(text, size, JSON_DECODE_ANY, &problem);
    }
    if (value)
        return value;
    size_t rest = (size_t)problem.position;
    while (rest < size && (g_ascii_isspace(text[rest]) || is_word_character(text[rest])))
        rest++;
    /* A file cut inside a word gives a syntax error, at its very end. */
    bool cut = json_error_code(&problem) == json_error_premature_end_of_input ||
               (rest >= size && size && is_word_character(text[size - 1]) && strchr("[{", *text));
    g_autofree char *cause = g_utf8_make_valid(problem.text, -1);
    return fail_null(error, ERROR_INPUT, "%s:%d:%d: %s: %s", path, line + problem.line - 1,
                     MAX(problem.column, 1), cut ? "truncated JSON" : "invalid JSON", cause);
}

bool decode_check_keys(const char *path, const char *text, size_t size, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) value = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    return value || fail(error, ERROR_INPUT, "%s:%d:%d: this name comes twice: give each result its own",
                         path, problem.line, problem.column);
}

char *decode_to_text(const json_t *value)
{
    g_autofree char *plain = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    GString *text = g_string_new(plain);
    g_string_replace(text, "\"" MARK "\"", "NaN", 0);
    g_string_replace(text, "\"" MARK MARK MARK MARK MARK MARK "\"", "Infinity", 0);
    g_string_replace(text, "\"" MARK MARK MARK MARK MARK MARK MARK "\"", "-Infinity", 0);
    return g_string_free(text, false);
}

bool decode_is_number(const json_t *value)
{
    return json_is_number(value) || (json_is_string(value) && *json_string_value(value) == *MARK);
}

/* Of the words that were marked, only the infinities are longer than "-nan". */
double decode_number(const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    return decode_is_number(value) && json_string_length(value) > strlen(MARK MARK) ? INFINITY : NAN;
}

char *decode_describe(const json_t *value)
{
    enum { SHOWN_CHARACTERS = 40 };
    if (!value)
        return g_strdup("nothing");
    if (json_is_object(value) || json_is_array(value))
        return g_strdup(json_is_object(value) ? "an object" : "a list");
    g_autofree char *text = json_is_real(value) ? json_to_line(value) : decode_to_text(value);
    return g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SHOWN_CHARACTERS));
}

char *decode_compact(const char *text, size_t size)
{
    char *compact = g_malloc(size + 1), *out = compact;
    for (size_t at = 0; at < size;) {
        if (text[at] == '"') {
            size_t end = skip_string(text, size, at);
            out = mempcpy(out, text + at, end - at);
            at = end;
            continue;
        }
        if (!g_ascii_isspace(text[at]))
            *out++ = text[at];
        at++;
    }
    *out = '\0';
    return compact;
}

char *decode_indent(const char *compact)
{
    GString *text = g_string_new(NULL);
    size_t size = strlen(compact);
    int depth = 0;
    for (size_t at = 0, end; at < size; at = end) {
        char c = compact[at], next;
        end = c == '"' ? skip_string(compact, size, at) : at + 1;
        next = compact[end];
        g_string_append_len(text, compact + at, (gssize)(end - at));
        bool opens = c == '[' || c == '{', closes = next == ']' || next == '}';
        depth += opens - closes;
        if (c == ':')
            g_string_append_c(text, ' ');
        if (opens != closes || c == ',') {
            g_string_append_c(text, '\n');
            for (int level = 0; level < depth; level++)
                g_string_append(text, "    ");
        }
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}
