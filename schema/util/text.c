#include "schema/util/text.h"

#include <math.h>
#include <sys/wait.h>

enum { LONGEST_SUGGESTION = 200, MOST_LISTED = 24 };

bool text_matches(const char *glob, const char *text)
{
    return g_pattern_match_simple(glob, text);
}

bool text_has_pattern(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Levenshtein distance with transpositions, ignoring case. */
static size_t distance(const char *a, const char *b)
{
    size_t rows[3][LONGEST_SUGGESTION + 1];
    size_t length_a = strlen(a), length_b = strlen(b);
    if (length_a > LONGEST_SUGGESTION || length_b > LONGEST_SUGGESTION)
        return SIZE_MAX;
    for (size_t i = 0; i <= length_a; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= length_b; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t best = above[j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[length_a % 3][length_b];
}

const char *text_nearest(const char *word, const char *const *choices)
{
    const char *nearest = NULL;
    size_t best = MAX(strlen(word) / 3, 1) + 1;
    for (const char *const *choice = choices; *choice; choice++) {
        size_t away = distance(word, *choice);
        if (away < best) {
            best = away;
            nearest = *choice;
        }
    }
    for (; !nearest && strlen(word) >= 3 && *choices; choices++)
        if (g_str_has_prefix(*choices, word) || (strlen(*choices) >= 3 && g_str_has_prefix(word, *choices)))
            nearest = *choices;
    return nearest;
}

char *text_unknown(const char *noun, const char *word, const char *const *choices)
{
    const char *nearest = text_nearest(word, choices);
    if (nearest)
        return g_strdup_printf("unknown %s \"%s\": did you mean \"%s\"?", noun, word, nearest);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "unknown %s \"%s\": %s", noun, word,
                    *choices ? "choose from " : "none is declared");
    for (int i = 0; choices[i] && i <= MOST_LISTED; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", i < MOST_LISTED ? choices[i] : "...");
    return g_string_free(text, false);
}

int text_index(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (streq(word, choices[i]))
            return i;
    return -1;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void text_sort(GPtrArray *strings)
{
    g_ptr_array_sort(strings, compare_strings);
}

bool text_is_identifier(const char *text)
{
    return *text && !g_ascii_isdigit(*text) &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

bool text_is_integer(const char *text)
{
    const char *digits = text + (*text == '-');
    return streq(text, "0") || (*digits >= '1' && *digits <= '9' && !digits[strspn(digits, G_CSET_DIGITS)]);
}

bool text_is_object_name(const char *text)
{
    size_t length = text ? strspn(text, "0123456789abcdef") : 0;
    return (length == 40 || length == 64) && !text[length];
}

bool text_to_number(const char *text, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool text_to_duration(const char *text, int64_t *duration_ns)
{
    static const char *const units[] = { "ms", "s", "m", "min", "h", "d", "w", NULL };
    static const double unit_seconds[] = { 1e-3, 1, 60, 60, 3600, 86400, 604800 };
    double seconds;
    if (!text_to_number(text, &seconds)) {
        seconds = 0;
        do {
            char *end;
            double count = g_ascii_strtod(text, &end);
            if (end == text || !(count >= 0))
                return false;
            end += strspn(end, " ");
            g_autofree char *unit = g_strndup(end, strspn(end, G_CSET_a_2_z));
            int index = text_index(unit, units);
            if (index < 0)
                return false;
            seconds += count * unit_seconds[index];
            text = end + strlen(unit);
        } while (*text);
    }
    if (!(seconds >= 0 && seconds < 4e9))
        return false;
    *duration_ns = llround(seconds * 1e9);
    return true;
}

bool text_to_size(const char *text, int64_t *size_bytes)
{
    static const char units[] = "KMGT";
    if (!g_regex_match_simple("^\\d{1,15}(\\.\\d+)? ?([KMGT]i?)?B?$", text, G_REGEX_CASELESS, 0))
        return false;
    char *rest;
    double size = g_ascii_strtod(text, &rest);
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, g_ascii_toupper(*rest)) : NULL;
    *size_bytes = (int64_t)fmin(ldexp(size, unit ? 10 * (int)(unit - units + 1) : 0), 0x1p62);
    return true;
}

char *text_duration(double duration_ns)
{
    static const struct {
        double from_ns, size_ns;
        const char *name;
    } units[] = { { 7200e9, 3600e9, "h" }, { 120e9, 60e9, "min" }, { 999.5e6, 1e9, "s" },
                  { 999.5e3, 1e6, "ms" },  { 999.5, 1e3, "µs" },   { -INFINITY, 1, "ns" } };
    size_t i = 0;
    while (duration_ns < units[i].from_ns)
        i++;
    double value = duration_ns / units[i].size_ns;
    int decimals = value >= 9.995 ? 1 : 2;
    return g_strdup_printf("%.*f %s", value >= 99.95 ? 0 : decimals, value, units[i].name);
}

char *text_quantity(double value, const char *unit)
{
    static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    if (isnan(value))
        return NULL;
    if (streq(unit, "ns"))
        return text_duration(value);
    if (!streq(unit, "bytes") || value == 0)
        return g_strdup_printf("%.10g", value);
    size_t i = 0;
    for (; fabs(value) >= 1024 && i + 1 < G_N_ELEMENTS(sizes); i++)
        value /= 1024;
    return g_strdup_printf("%.4g %s", value, sizes[i]);
}

char *text_time(int64_t unix_seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_seconds);
    return g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
}

char *text_printable(const char *text, bool keep_lines)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar c = g_utf8_get_char(next);
        if (!g_unichar_iscntrl(c) || (keep_lines && (c == '\n' || c == '\t')))
            g_string_append_unichar(safe, c);
        else if (c == '\n')
            g_string_append(safe, "\\n");
        else
            g_string_append_printf(safe, "\\x%02x", c);
    }
    return g_string_free(safe, false);
}

char *text_wait_status(int status)
{
    if (!WIFSIGNALED(status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    return g_strdup_printf("was killed by SIG%s (%s)", name ? name : "RT", g_strsignal(WTERMSIG(status)));
}
