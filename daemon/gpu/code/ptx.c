/* Reads PTX as tokens, cut into statements: one for each function and each variable of the module. */
#include "daemon/gpu/code/ptx.h"

#include "daemon/gpu/code/symbols.h"

typedef struct {
    guint first, end; /* its tokens */
    Definition *definition;
} Statement;

typedef struct {
    Module *module;
    GStringChunk *texts;
    GPtrArray *tokens;
    GArray *statements;
    GHashTable *defined; /* by the name as it is written */
} Reader;

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static const char *after(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static const char *token_end(const char *start)
{
    if (*start == '"')
        return after(start + 1, "\"");
    const char *end = start + 1;
    while (is_word(*start) && is_word(*end))
        end++;
    return end;
}

/* The directives that end with their line are left out, and so are comments. */
static void tokenize(Reader *reader, const char *text)
{
    while (*text) {
        if (g_ascii_isspace(*text)) {
            text++;
        } else if (text[0] == '/' && (text[1] == '/' || text[1] == '*')) {
            text = after(text + 2, text[1] == '/' ? "\n" : "*/");
        } else {
            const char *end = token_end(text);
            char *token = g_string_chunk_insert_len(reader->texts, text, end - text);
            const char *value = end + strspn(end, " \t");
            bool is_target = streq(token, ".target");
            if (is_target && strncmp(value, "sm_", 3) == 0)
                reader->module->sm = (int)MIN(g_ascii_strtoull(value + 3, NULL, 10), 9999);
            bool is_line = is_target || streq(token, ".loc") || streq(token, ".file") ||
                           streq(token, ".version") || streq(token, ".address_size");
            if (!is_line)
                g_ptr_array_add(reader->tokens, token);
            text = is_line ? after(end, "\n") : end;
        }
    }
}

static const char *token_at(const Reader *reader, guint position)
{
    return position < reader->tokens->len ? reader->tokens->pdata[position] : "";
}

static bool is_identifier(const char *token)
{
    return g_ascii_isalpha(*token) || *token == '_' || *token == '$';
}

static Definition *define_string(const Reader *reader, const Statement *statement)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    bool started = false;
    for (guint i = statement->first; i < statement->end; i++) {
        const char *token = token_at(reader, i);
        started = started || *token == '{';
        if (started && g_ascii_isdigit(*token))
            g_string_append_c(bytes, (char)g_ascii_strtoull(token, NULL, 0));
    }
    return module_define_string(reader->module, bytes->str, bytes->len);
}

/* What a statement defines is its first identifier outside any brackets. */
static void define(Reader *reader, Statement *statement)
{
    DefinitionKind kind = DEFINES_DATA;
    int depth = 0;
    for (guint i = statement->first; i < statement->end; i++) {
        const char *token = token_at(reader, i);
        depth += (*token == '(') - (*token == ')');
        if (streq(token, ".section") || streq(token, ".extern"))
            return;
        if (streq(token, ".entry") || streq(token, ".func"))
            kind = streq(token, ".entry") ? DEFINES_KERNEL : DEFINES_FUNCTION;
        if (streq(token, ".shared"))
            kind = DEFINES_PART;
        if (depth || !is_identifier(token))
            continue;
        bool is_function = kind == DEFINES_KERNEL || kind == DEFINES_FUNCTION;
        if (is_function && *token_at(reader, statement->end - 1) != '}')
            return;
        /* Headers define many empty objects, each of one byte with no value. */
        if (streq(token_at(reader, i - 1), ".b8") && streq(token_at(reader, i + 2), "1") &&
            i + 5 == statement->end)
            kind = DEFINES_PART;
        statement->definition = !is_function && symbol_is_string(token)
                                    ? define_string(reader, statement)
                                    : module_define(reader->module, kind, token);
        g_hash_table_insert(reader->defined, (void *)token, statement->definition);
        return;
    }
}

static bool cut_statements(Reader *reader)
{
    guint first = 0;
    int depth = 0;
    for (guint i = 0; i < reader->tokens->len; i++) {
        char token = *token_at(reader, i);
        depth += (token == '{') - (token == '}');
        if (depth < 0)
            return false;
        bool ends = token == ';' || (token == '}' && *token_at(reader, i + 1) != ';');
        if (depth || !ends)
            continue;
        Statement statement = { first, i + 1, NULL };
        define(reader, &statement);
        if (statement.definition)
            g_array_append_val(reader->statements, statement);
        first = i + 1;
    }
    return first == reader->tokens->len;
}

/* The compiler numbers these through the whole module. */
static bool is_numbered(const char *token)
{
    static const char *const starts[] = { "$L__", "LBB", "BB", "__local_depot", "prototype_" };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(token, starts[i]))
            return true;
    return false;
}

static bool is_debug_label(const char *token)
{
    return g_str_has_prefix(token, "$L__tmp") || g_str_has_prefix(token, "$L__func_");
}

static void append_identifier(const Reader *reader, Definition *user, const char *token, GHashTable *numbers,
                              GString *text)
{
    Definition *used = g_hash_table_lookup(reader->defined, token);
    const char *parameter = g_strrstr(token, "_param_");
    definition_use(user, used);
    if (used) {
        g_string_append(text, used == user ? "self" : used->name);
    } else if (parameter) {
        g_string_append(text, parameter);
    } else if (is_numbered(token)) {
        if (!g_hash_table_contains(numbers, token))
            g_hash_table_insert(numbers, (void *)token, GUINT_TO_POINTER(g_hash_table_size(numbers)));
        g_string_append_printf(text, "$L%u", GPOINTER_TO_UINT(g_hash_table_lookup(numbers, token)));
    } else {
        g_autofree char *stable = symbol_stable(token);
        g_string_append(text, stable);
    }
}

static char *write_out(const Reader *reader, const Statement *statement)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = statement->first; i < statement->end; i++) {
        const char *token = token_at(reader, i), *next = token_at(reader, i + 1);
        if (is_debug_label(token) && *next == ':') {
            i++;
            continue;
        }
        if (is_identifier(token))
            append_identifier(reader, statement->definition, token, numbers, text);
        else
            g_string_append(text, token);
        if (*token == ';' || i + 1 == statement->end)
            g_string_append_c(text, '\n');
        else if (*token == ',' || (is_word(*token) && (is_word(*next) || *next == '[' || *next == '{')))
            g_string_append_c(text, ' ');
    }
    return g_string_free(text, false);
}

Module *ptx_read(GBytes *image, GStringChunk *names, bool listed, GError **error)
{
    g_autoptr(Module) module = module_new(names);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autoptr(GPtrArray) tokens = g_ptr_array_new();
    g_autoptr(GArray) statements = g_array_new(false, false, sizeof(Statement));
    g_autoptr(GHashTable) defined = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = { module, texts, tokens, statements, defined };
    g_autofree char *source = g_strndup(g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    module->is_ptx = true;
    tokenize(&reader, source ? source : "");
    if (!module->sm || !cut_statements(&reader))
        return fail_null(error, ERROR_INPUT, "the PTX is damaged, or in an unknown format");
    for (guint i = 0; i < statements->len; i++) {
        const Statement *statement = &g_array_index(statements, Statement, i);
        Definition *definition = statement->definition;
        if (definition->digest)
            continue;
        g_autofree char *text = write_out(&reader, statement);
        GChecksum *digest = digest_new();
        digest_add_text(digest, text);
        definition->digest = digest_finish(digest);
        if (listed && definition_is_code(definition))
            definition->listing = g_steal_pointer(&text);
    }
    return g_steal_pointer(&module);
}
