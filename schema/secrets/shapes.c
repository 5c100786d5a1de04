#include "schema/secrets/shapes.h"

#include "schema/util/text.h"

typedef enum {
    SETTING_NAME,
    SECRET_NAME,
    DOUBTFUL_NAME,
    DIGEST_NAME,
    PASSWORD_NAME,
    HARMLESS_VALUE,
    CALL,
    KNOWN_SHAPE,
    RANDOM_RUN,
    PATH_RUN,
    TOOL_NAME,
    BASE64_RUN,
    N_PATTERNS
} Pattern;

/* Names are matched in the form that split_name() gives them. */
static const char *const patterns[N_PATTERNS] = {
    [SETTING_NAME] = "_(file|path|dir|sock|type|size|count|len|length|bits|mode|method|provider|timeout)_$",
    [SECRET_NAME] =
        "passw(or)?d|passphrase|_secrets?_|(token|secret|apikey|accesskey|privatekey)_(\\d+_|value_|b64_)?$|"
        "_(auth|authorization|cookie|credentials?|creds|jwt|pat|bearer)_(header_)?$|[^_]_(pass|pwd|pw)_$|"
        "^_(?!old).+pwd_$|_(ssh|db|pg|sql|mysql|root|admin|user|key|store|smtp|proxy)(pass|pw)_$|"
        "_(api|access|private|license|ssh|signing|encryption|master|account|auth|app|client|deploy)_key_$",
    [DOUBTFUL_NAME] =
        "_(token|key|auth|pass|pw|pat|creds?|credentials?|cookie|session|sig|signature|salt|webhook)_",
    [DIGEST_NAME] = "_(rev|revision|ref|commit|sha\\d*|md5|hash|digest|checksum|base|baseline|head|candidate|"
                    "good|bad|version|seed|devices?)_",
    [PASSWORD_NAME] = "passw|passphrase|secret|pwd|_pass_$",
    [HARMLESS_VALUE] = "(?i)^(|[01]|true|false|yes|no|on|off|none|null|auto)$",
    /* As in the lines of source that tracebacks and compilers quote. */
    [CALL] = "^[A-Za-z_]*[._][A-Za-z_.]*\\(",
    /* The last group that took part is the secret. */
    [KNOWN_SHAPE] =
        "(?<!ssh)://([^/\\s\"'?#]+)@"
        "|\\b(?:Bearer|bearer) +(\\$[{(]?\\w+\\}?|(?=[\\w.~+/-]*\\d|[\\w.~+/-]{16})[\\w.~+/=-]{6,})"
        "|\\b(?i:authorization)[\"']?: *[\"']?(?:[A-Za-z-]+ +)?([^\\s\"'\\\\]{4,})"
        "|\\b(?:Cookie|cookie): *([^\\r\\n\"'\\\\]*=[^\\r\\n\"'\\\\]+)"
        "|\\bcurl\\b[^\\n]{0,400}? (?:-u|--user)[ =]?[\"']?[^\\s:\"']*:([^\\s\"']+)"
        "|\\b(?:sshpass|\\w+ login)(?: [^\\n;&|]{0,200}?)?? -p ?[\"']?([^\\s\"']+)"
        "|(?:(?<![\\w/=.-])|bin/)(?:mysql|mariadb)(?:-?(?:dump|admin|slap|import))?(?: [^\\n;&|]{0,200}?)?? "
        "-p(?!thread\\b|ipe\\b|edantic)[\"']?([^\\s\"']+)"
        "|\\blogin\\s+\\S+\\s+password\\s+([^\\s\"']+)"
        "|\\b(?:hooks\\.slack\\.com/services|discord\\.com/api/webhooks)/([\\w/-]{16,})"
        "|\\b(gh[pousr]_\\w{20,}|github_pat_\\w{20,}|gl(?:pat|rt|dt)-[\\w-]{16,}|xox[abprs]-[\\w-]{16,}"
        "|sk-(?=[\\w-]*\\d)[\\w-]{20,}|[sr]k_(?:live|test)_\\w{16,}|(?:hf|npm)_[A-Za-z0-9]{30,}"
        "|nvapi-[\\w-]{20,}|pypi-Ag[\\w-]{20,}|A[KS]IA[A-Z0-9]{16}\\b|AIza[\\w-]{35}"
        "|eyJ[\\w-]{8,}\\.[\\w-]{8,}\\.[\\w-]*)"
        "|-----BEGIN [A-Z ]*PRIVATE KEY-----\\s*([A-Za-z0-9+/=\\s\\\\]*[A-Za-z0-9+/=])",
    [RANDOM_RUN] = "[\\w+/.~-]{16,}",
    [PATH_RUN] = "^(-[A-Za-z]+|[.~]*|[A-Z][A-Z_]+)/(?!/)[^+]*$",
    /* A GPU's UUID, a mangled name, a conda build, and what `git describe` prints. */
    [TOOL_NAME] =
        "^(GPU-|MIG-|_Z[A-Znd\\d])|h[0-9a-f]{7,8}_\\d+$|(-\\d+-g|\\+g|\\+git)[0-9a-f]{7,40}(-dirty)?$",
    [BASE64_RUN] = "^(?!//|/[a-z]+\\d?/|[A-Z]+/)[A-Za-z0-9+/]+$",
};

static const GRegex *regex_of(Pattern pattern)
{
    static GRegex *compiled[N_PATTERNS];
    if (g_once_init_enter(&compiled[pattern]))
        g_once_init_leave(&compiled[pattern],
                          g_regex_new(patterns[pattern], G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    return compiled[pattern];
}

static bool matches(Pattern pattern, const char *text)
{
    return g_regex_match(regex_of(pattern), text, 0, NULL);
}

/* "X-Api-Key" and "xApiKey" become "_x_api_key_". */
static char *split_name(const char *name, size_t size)
{
    GString *words = g_string_new("_");
    for (size_t i = 0; i < size; i++) {
        bool starts_word = i > 0 && g_ascii_isupper(name[i]) && g_ascii_islower(name[i - 1]);
        if ((starts_word || !g_ascii_isalnum(name[i])) && words->str[words->len - 1] != '_')
            g_string_append_c(words, '_');
        if (g_ascii_isalnum(name[i]))
            g_string_append_c(words, g_ascii_tolower(name[i]));
    }
    return g_string_free(g_string_append_c(words, '_'), false);
}

static NameKind kind_of(const char *words)
{
    if (matches(SECRET_NAME, words))
        return matches(SETTING_NAME, words) ? NAME_NEUTRAL : NAME_SECRET;
    if (matches(DOUBTFUL_NAME, words))
        return matches(SETTING_NAME, words) ? NAME_NEUTRAL : NAME_DOUBTFUL;
    return matches(DIGEST_NAME, words) ? NAME_OF_DIGEST : NAME_NEUTRAL;
}

NameKind shapes_name(const char *name)
{
    g_autofree char *words = split_name(name, strlen(name));
    return kind_of(words);
}

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

bool shapes_is_credible(const char *text, size_t size)
{
    bool digit = false, letter = false;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_isspace(text[i]))
            return false;
        digit = digit || g_ascii_isdigit(text[i]);
        letter = letter || g_ascii_isalpha(text[i]);
    }
    bool is_version = size > 2 && g_ascii_isdigit(text[0]) && (text[1] == '.' || text[2] == '.');
    return !is_version && (size >= 16 || (size >= 8 && digit && letter));
}

/* Random text goes between letters and digits, or to a capital that starts no word, at about two places in
 * five. Names with numbers in them do so less, or in short runs; and the x of 128x128 does not count. */
static bool looks_random(const char *text, size_t size)
{
    size_t count = 0, switches = 0, run = 0, longest = 0, hexadecimal = 0, digits = 0, capitals = 0;
    for (size_t i = 0; i < size; i++) {
        run = g_ascii_isalnum(text[i]) ? run + 1 : 0;
        longest = MAX(longest, run);
        count += run > 0;
        hexadecimal += g_ascii_isxdigit(text[i]) != 0;
        digits += g_ascii_isdigit(text[i]) != 0;
        capitals += g_ascii_isupper(text[i]) != 0;
        if (run < 2 || text[i] == 'x' || text[i - 1] == 'x')
            continue;
        bool starts_word = i + 2 < size && g_ascii_islower(text[i + 1]) && g_ascii_islower(text[i + 2]);
        switches += g_ascii_isdigit(text[i]) != g_ascii_isdigit(text[i - 1]) ||
                    (g_ascii_islower(text[i - 1]) && g_ascii_isupper(text[i]) && !starts_word);
    }
    bool mixes_cases = capitals * 5 >= count && (count - digits - capitals) * 5 >= count;
    if (count < 16 || longest < (mixes_cases && count >= 24 ? 6 : 12) || digits == count)
        return false;
    return hexadecimal == count || switches * 5 >= count ||
           ((longest >= 24 || mixes_cases) && switches * 10 >= count);
}

static bool is_path(const char *value)
{
    return strchr(value, '/') && matches(PATH_RUN, value) && !looks_random(value, strlen(value));
}

/* A shorter number is the CPU to pin to. */
static bool is_pin(const char *name, const char *value)
{
    g_autofree char *words = split_name(name, strlen(name));
    return g_str_has_suffix(words, "_pin_") && strlen(value) >= 4 && !value[strspn(value, G_CSET_DIGITS)];
}

bool shapes_is_secret(const char *name, const char *value)
{
    if (is_pin(name, value))
        return true;
    NameKind kind = shapes_name(name);
    if (kind < NAME_DOUBTFUL || matches(HARMLESS_VALUE, value) || is_path(value))
        return false;
    return kind == NAME_SECRET || shapes_is_credible(value, strlen(value));
}

static void add_span(GArray *spans, const char *text, size_t start, size_t size)
{
    const char *at = text + start;
    if (size == 0 || (size >= strlen(WITHHELD) - 1 && memcmp(at, WITHHELD, strlen(WITHHELD) - 1) == 0))
        return;
    Span span = { start, size,
                  *at == '$' || g_strstr_len(at, (gssize)size, "${") ||
                      g_strstr_len(at, (gssize)size, ":$") };
    g_array_append_val(spans, span);
}

static size_t skip(const char *text, size_t size, size_t at, const char *set)
{
    while (at < size && is_among(text[at], set))
        at++;
    return at;
}

static bool is_in_name(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-';
}

/* Looks for NAME=VALUE, "NAME": "VALUE" and --NAME VALUE, given where a name starts and ends. */
static void find_assignment(GArray *spans, const char *text, size_t size, size_t name, size_t end)
{
    size_t sign = skip(text, size, skip(text, size, end, "\\\"'"), " ");
    bool is_option = text[name] == '-' && text[name + 1] == '-' && text[end] == ' ';
    if (sign >= size || !(is_among(text[sign], "=:") || is_option) || (is_option && text[sign] == '-'))
        return;
    size_t value = is_among(text[sign], "=:") ? sign + 1 : sign;
    bool is_tight = text[end] == '=';
    value = skip(text, size, is_tight ? value : skip(text, size, value, " "), "\\");
    if (value >= size || is_among(text[value], "=:"))
        return;
    g_autofree char *words = split_name(text + name, end - name);
    /* To ODBC it is a password, and to a shell a folder. */
    NameKind kind = streq(words, "_pwd_") && !is_among(text[value], "/$\"'") ? NAME_SECRET : kind_of(words);
    bool in_url = is_tight && name > 0 && is_among(text[name - 1], "?&");
    if (kind < NAME_DOUBTFUL || streq(words, "_authorization_"))
        return;
    const char *stops = " \t\r\n\"'\\&;,)]}";
    if (is_among(text[value], "\"'"))
        stops = text[value] == '"' ? "\"\\\n" : "'\n";
    value += is_among(text[value], "\"'");
    size_t stop = value;
    while (stop < size && text[stop] && !is_among(text[stop], stops))
        stop++;
    g_autofree char *found = g_strndup(text + value, stop - value);
    bool is_code = !is_tight && !is_option && !is_among(text[value - 1], "\"'") && matches(CALL, found);
    if (is_code || matches(HARMLESS_VALUE, found) || is_path(found))
        return;
    bool any_value = kind == NAME_SECRET &&
                     (in_url || *found == '$' || ((is_tight || is_option) && matches(PASSWORD_NAME, words)));
    bool credible = kind == NAME_SECRET || in_url ? shapes_is_credible(found, stop - value)
                                                  : is_tight && looks_random(found, stop - value);
    if (any_value || credible)
        add_span(spans, text, value, stop - value);
}

GArray *shapes_find(const char *text, size_t size)
{
    GArray *spans = g_array_new(false, false, sizeof(Span));
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex_of(KNOWN_SHAPE), text, (gssize)size, 0, 0, &match, NULL);
    for (int start, end; g_match_info_matches(match); g_match_info_next(match, NULL))
        if (g_match_info_fetch_pos(match, g_match_info_get_match_count(match) - 1, &start, &end))
            add_span(spans, text, (size_t)start, (size_t)(end - start));
    for (size_t at = 0; at < size; at++) {
        size_t name = at;
        while (at < size && is_in_name(text[at]))
            at++;
        if (at - name >= 3 && at < size)
            find_assignment(spans, text, size, name, at);
    }
    return spans;
}

static bool is_digest(const char *name, const char *text, size_t start, size_t size)
{
    if (strspn(text + start, "0123456789abcdef-") < size)
        return false;
    bool is_whole_value = name && size == strlen(text);
    return (name && shapes_name(name) == NAME_OF_DIGEST) || ((size == 40 || size == 64) && !is_whole_value);
}

static void add_if_random(GArray *spans, const char *name, const char *text, size_t start, size_t size)
{
    if (looks_random(text + start, size) && !is_digest(name, text, start, size))
        add_span(spans, text, start, size);
}

static void find_random_parts(GArray *spans, const char *name, const char *text, size_t start, size_t end)
{
    g_autofree char *run = g_strndup(text + start, end - start);
    if (matches(TOOL_NAME, run))
        return;
    if (matches(BASE64_RUN, run))
        add_if_random(spans, name, text, start, end - start);
    if (matches(PATH_RUN, run) || (matches(BASE64_RUN, run) && !strchr(run, '/')))
        return;
    for (size_t size; start < end; start += size + 1) {
        size = MIN(strcspn(text + start, "/."), end - start);
        add_if_random(spans, name, text, start, size);
    }
}

GArray *shapes_find_random(const char *name, const char *text)
{
    GArray *spans = g_array_new(false, false, sizeof(Span));
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex_of(RANDOM_RUN), text, 0, &match);
    for (int start, end; g_match_info_matches(match); g_match_info_next(match, NULL))
        if (g_match_info_fetch_pos(match, 0, &start, &end))
            find_random_parts(spans, name, text, (size_t)start, (size_t)end);
    return spans;
}

/* Too long for a word, or a mix of letters, digits and the marks that passwords are made to have. */
static bool has_odd_word(const char *value)
{
    g_auto(GStrv) words = g_strsplit_set(value, " \t\n", -1);
    for (char **word = words; *word; word++) {
        if (strchr(*word, '/') || matches(TOOL_NAME, *word))
            continue;
        if (strpbrk(*word, "!#&^") && strpbrk(*word, G_CSET_DIGITS) &&
            strpbrk(*word, G_CSET_A_2_Z G_CSET_a_2_z) && !strpbrk(*word, "\\|([{"))
            return true;
        for (const char *at = *word; *at; at += *at != '\0') {
            size_t size = strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS);
            bool is_identifier = strchr(*word, '_') && strspn(at, G_CSET_A_2_Z G_CSET_a_2_z) == size;
            if (size >= 24 && !is_identifier && !text_is_object_name(at))
                return true;
            at += size;
        }
    }
    return false;
}

bool shapes_is_setting(const char *name, const char *value)
{
    if (is_pin(name, value))
        return false;
    double number;
    NameKind kind = shapes_name(name);
    if (matches(HARMLESS_VALUE, value) || (kind != NAME_SECRET && text_to_number(value, &number)))
        return true;
    if (kind >= NAME_DOUBTFUL)
        return false;
    g_autoptr(GArray) found = shapes_find(value, strlen(value));
    for (guint i = 0; i < found->len; i++)
        if (!g_array_index(found, Span, i).is_reference)
            return false;
    g_autoptr(GArray) random = shapes_find_random(name, value);
    bool is_expected = kind == NAME_OF_DIGEST && !value[strspn(value, "0123456789abcdef.")];
    return random->len == 0 && (is_expected || !has_odd_word(value));
}
