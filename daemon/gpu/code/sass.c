#include "daemon/gpu/code/sass.h"

#include "daemon/gpu/code/symbols.h"
#include "schema/util/text.h"

typedef struct {
    Definition *function; /* or NULL */
    GString *listing;
    GHashTable *labels;
    int64_t instructions, fp64_ops;
} Reader;

/* Arithmetic, comparisons, conversions and atomics. */
static bool is_fp64(const char *instruction)
{
    static const char *const opcodes[] = { "DADD", "DMUL", "DFMA", "DMMA", "DMNMX", "DSET", "DSETP", NULL };
    instruction += strspn(instruction, "{ ");
    if (*instruction == '@')
        instruction += strcspn(instruction, " ");
    instruction += strspn(instruction, " ");
    g_autofree char *whole = g_strndup(instruction, strcspn(instruction, " ;"));
    g_autofree char *opcode = g_strndup(whole, strcspn(whole, "."));
    return text_index(opcode, opcodes) >= 0 || strstr(whole, ".F64") || g_str_has_suffix(whole, "64H");
}

static void append_line(Reader *reader, const char *line)
{
    g_autofree char *stable = symbol_stable(line);
    const char *rest = stable;
    for (const char *label; (label = strstr(rest, ".L_"));) {
        g_string_append_len(reader->listing, rest, label - rest);
        rest = label + 3 + strspn(label + 3, "x_0123456789");
        g_autofree char *name = g_strndup(label, (size_t)(rest - label));
        if (!g_hash_table_contains(reader->labels, name))
            g_hash_table_insert(reader->labels, g_strdup(name),
                                GUINT_TO_POINTER(g_hash_table_size(reader->labels)));
        g_string_append_printf(reader->listing, ".L%u",
                               GPOINTER_TO_UINT(g_hash_table_lookup(reader->labels, name)));
    }
    g_string_append_printf(reader->listing, "%s\n", rest);
}

static void finish_function(Reader *reader)
{
    if (reader->function && reader->instructions) {
        set_text(&reader->function->listing, reader->listing->str);
        reader->function->figures[KERNEL_FP64_OPS] = reader->fp64_ops;
    }
    g_string_truncate(reader->listing, 0);
    g_hash_table_remove_all(reader->labels);
    reader->instructions = reader->fp64_ops = 0;
}

void sass_read(Module *module, const char *text)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Definition, definition, module->definitions)
        if (definition->symbol)
            g_hash_table_insert(functions, (void *)definition->name, definition);
    g_autoptr(GString) listing = g_string_new(NULL);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = { .listing = listing, .labels = labels };
    for (const char *newline; (newline = strchr(text, '\n')); text = newline + 1) {
        g_autofree char *line = g_strstrip(g_strndup(text, (size_t)(newline - text)));
        char *section = g_str_has_prefix(line, ".section") ? strstr(line, ".text.") : NULL;
        char *address_end = g_str_has_prefix(line, "/*") ? strstr(line, "*/") : NULL;
        if (section) {
            finish_function(&reader);
            section[strcspn(section, ",")] = '\0';
            g_autofree char *name = symbol_stable(section + strlen(".text."));
            reader.function = g_hash_table_lookup(functions, name);
        } else if (address_end) {
            const char *instruction = g_strchug(address_end + 2);
            reader.instructions++;
            reader.fp64_ops += is_fp64(instruction);
            g_string_append(listing, "    ");
            append_line(&reader, instruction);
        } else if (reader.instructions && g_str_has_suffix(line, ":")) {
            append_line(&reader, line);
        }
    }
    finish_function(&reader);
}
