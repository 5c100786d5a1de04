#include "daemon/gpu/code/module.h"

#include "daemon/gpu/code/symbols.h"

static void definition_free(void *data)
{
    Definition *definition = data;
    g_ptr_array_unref(definition->uses);
    g_free(definition->listing);
    g_free(definition);
}

Module *module_new(GStringChunk *names)
{
    Module *module = g_new0(Module, 1);
    module->definitions = g_ptr_array_new_with_free_func(definition_free);
    module->names = names;
    return module;
}

void module_free(Module *module)
{
    if (!module)
        return;
    g_ptr_array_unref(module->definitions);
    g_free(module);
}

Definition *module_define(Module *module, DefinitionKind kind, const char *symbol)
{
    g_autofree char *name = symbol_stable(symbol);
    Definition *definition = g_new0(Definition, 1);
    definition->kind = kind;
    definition->name = g_string_chunk_insert_const(module->names, name);
    definition->uses = g_ptr_array_new();
    for (int figure = 0; figure < KERNEL_N_FIGURES; figure++)
        definition->figures[figure] = NO_INT;
    g_ptr_array_add(module->definitions, definition);
    return definition;
}

bool symbol_is_string(const char *symbol)
{
    return strstr(symbol, "$str") || strstr(symbol, "__unnamed_");
}

Definition *module_define_string(Module *module, const char *bytes, size_t size)
{
    static GRegex *folders;
    if (!folders)
        folders = g_regex_new("(^/[^%\\n]*|(?<!\\S)\\S*)/(?=[^/\\s]+\\.(cuh?|[ch](pp|xx)?|cc|hh|in[lc])\\b)",
                              G_REGEX_RAW, 0, NULL);
    while (size && !bytes[size - 1])
        size--;
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    g_autofree char *plain = g_regex_replace_literal(folders, text, -1, 0, "", 0, NULL);
    g_autofree char *stable = symbol_stable(plain ? plain : text);
    GChecksum *digest = digest_new();
    digest_add_text(digest, stable);
    digest_add_bytes(digest, bytes + strlen(text), size - strlen(text));
    uint64_t content = digest_finish(digest);
    g_autofree char *name = g_strdup_printf("string %016" G_GINT64_MODIFIER "x", content);
    Definition *definition = module_define(module, DEFINES_PART, name);
    definition->digest = content;
    return definition;
}

void definition_use(Definition *definition, Definition *used)
{
    GPtrArray *uses = definition->uses;
    if (used && used != definition && (uses->len == 0 || uses->pdata[uses->len - 1] != used))
        g_ptr_array_add(uses, used);
}

GPtrArray *definition_reach(const Definition *definition)
{
    GPtrArray *reach = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(reach, (void *)definition);
    g_hash_table_add(seen, (void *)definition);
    EACH(const Definition, user, reach)
        EACH(Definition, used, user->uses)
            if (g_hash_table_add(seen, used))
                g_ptr_array_add(reach, used);
    return reach;
}

/* The quickest that GLib has. Nobody gains by forging a collision with their own baseline. */
GChecksum *digest_new(void)
{
    return g_checksum_new(G_CHECKSUM_MD5);
}

void digest_add_number(GChecksum *digest, uint64_t number)
{
    g_checksum_update(digest, (const guchar *)&number, sizeof number);
}

void digest_add_bytes(GChecksum *digest, const void *bytes, size_t size)
{
    digest_add_number(digest, size);
    if (size)
        g_checksum_update(digest, bytes, (gssize)size);
}

void digest_add_text(GChecksum *digest, const char *text)
{
    digest_add_bytes(digest, text, strlen(text));
}

uint64_t digest_finish(GChecksum *digest)
{
    uint64_t halves[2];
    g_checksum_get_digest(digest, (guint8 *)halves, &(gsize){ sizeof halves });
    g_checksum_free(digest);
    return halves[0];
}
