#include "daemon/gpu/code/symbols.h"

#include "schema/util/demangle.h"

#define HIDDEN "_INTERNAL"

static const struct {
    const char *start, *replacement;
    bool versioned; /* a digit follows */
} namespaces[] = {
    { "_GLOBAL__N_", "12_GLOBAL__N_1", false },
    { "_INTERNAL_", "9" HIDDEN, false },
    { "CUB_", "9" HIDDEN, true },
    { "THRUST_", "9" HIDDEN, true },
    { "_V_", "9" HIDDEN, true },
};

/* nvcc follows the start with "HASH_LENGTH_FILE_" and a few more characters. */
static size_t least_length(const char *name, size_t start_length)
{
    const char *hash = name + start_length + (name[start_length] == '_');
    if (strspn(hash, "0123456789abcdef") != 8 || hash[8] != '_')
        return start_length + 1;
    char *file;
    size_t file_length = g_ascii_strtoull(hash + 9, &file, 10);
    return (size_t)(file - name) + MIN(file_length, 4096);
}

/* A mangled name follows its length, but so may the digits that end the name before it. This takes as few of
 * the digits that end `text` as give `least`, and returns their number; or 0. */
static size_t take_length(GString *text, size_t least, size_t most)
{
    for (size_t digits = 1; digits <= MIN(text->len, 4); digits++) {
        const char *first = text->str + text->len - digits;
        if (!g_ascii_isdigit(*first))
            break;
        size_t length = g_ascii_strtoull(first, NULL, 10);
        if (length >= least && length <= most) {
            g_string_truncate(text, text->len - digits);
            return length;
        }
    }
    return 0;
}

/* Returns how much of `name` it has replaced. */
static size_t replace_namespace(GString *stable, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++) {
        size_t start_length = strlen(namespaces[i].start);
        if (strncmp(name, namespaces[i].start, start_length) != 0 ||
            (namespaces[i].versioned && strspn(name + start_length, "0123456789") < 6))
            continue;
        size_t length = take_length(stable, MAX(least_length(name, start_length), 10), strlen(name));
        if (length)
            g_string_append(stable, namespaces[i].replacement);
        return length;
    }
    return 0;
}

/* In relocatable code, a static name follows "__nv_static_LENGTH_MODULE_". */
static const char *skip_module(const char *symbol)
{
    static const char prefix[] = "__nv_static_";
    if (!g_str_has_prefix(symbol, prefix))
        return symbol;
    char *module;
    size_t length = g_ascii_strtoull(symbol + strlen(prefix), &module, 10);
    return strlen(module) > 2 && length < strlen(module) - 2 ? module + length + 2 : symbol;
}

char *symbol_stable(const char *symbol)
{
    GString *stable = g_string_sized_new(strlen(symbol));
    for (const char *rest = skip_module(symbol); *rest;) {
        bool follows_digit = stable->len && g_ascii_isdigit(stable->str[stable->len - 1]);
        size_t replaced = follows_digit && strchr("_CT", *rest) ? replace_namespace(stable, rest) : 0;
        if (!replaced)
            g_string_append_c(stable, *rest);
        rest += MAX(replaced, 1);
    }
    return g_string_free(stable, false);
}

char *symbol_title(const char *symbol)
{
    g_autofree char *stable = symbol_stable(symbol);
    g_autofree char *demangled = demangle(stable);
    g_autoptr(GString) title = g_string_new(demangled);
    g_string_replace(title, HIDDEN "::", "", 0);
    return g_utf8_make_valid(title->str, -1);
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$';
}

char *title_abbreviate(const char *title, Abbreviation abbreviation)
{
    g_autoptr(GString) whole = g_string_new(title);
    g_string_replace(whole, "(anonymous namespace)::", "", 0);
    GString *kept = g_string_new(NULL);
    int depth = 0; /* of template arguments */
    for (const char *c = whole->str; *c && (depth > 0 || *c != '('); c++) {
        bool in_arguments = depth > 0 || *c == '<';
        depth += (*c == '<') - (*c == '>');
        if (in_arguments && abbreviation == KEEP_NAME)
            continue;
        if (!in_arguments && (*c == ' ' || *c == ':')) {
            g_string_truncate(kept, 0);
        } else if (*c == ':') {
            while (kept->len && is_word(kept->str[kept->len - 1]))
                g_string_truncate(kept, kept->len - 1);
        } else {
            g_string_append_c(kept, *c);
        }
    }
    return g_string_free(kept, false);
}
