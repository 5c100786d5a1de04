/* libdw's own searches by address are not used. They need .debug_aranges, which Clang does not write, and
 * walk a whole unit for each address. */
#include "daemon/runner/passes/profile/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "daemon/runner/passes/profile/places.h"
#include "schema/util/demangle.h"

typedef struct {
    Dwarf_Addr start, end;
    Dwarf_Die die;
} Span;

struct Symbols {
    const Site *unnamed;
    Dwfl *session;
    Dwfl_Module *module; /* or NULL */
    Dwarf_Addr dwarf_bias;
    GArray *units;         /* Span, in order */
    GHashTable *functions; /* the same for each unit that has been searched, by its DIE's place */
    GHashTable *sites;     /* by the place of the DIE that names them */
    GHashTable *found;     /* by offset */
};

static char *without(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, "\\1", 0, NULL);
}

char *symbols_plain_name(const char *symbol)
{
    /* A compiler names its copies of a function f.isra.0, f.cold and so on. Rust's own names have dots, and
     * end with a hash. Cython numbers its functions in the order of the file. */
    g_autofree char *valid = g_utf8_make_valid(symbol, -1);
    if (g_str_has_prefix(valid, "__pyx_")) {
        g_autofree char *stem = g_strndup(valid, strcspn(valid, ".@"));
        return without("(_)\\d+(?=[A-Za-z_])", stem);
    }
    bool is_rust = g_str_has_prefix(valid, "_ZN") && g_regex_match_simple("17h[0-9a-f]{16}E", valid, 0, 0);
    if (is_rust) {
        g_autofree char *unhashed = without("17h[0-9a-f]{16}(E).*", valid);
        return demangle(unhashed);
    }
    g_autofree char *stem = g_strndup(valid, *valid ? 1 + strcspn(valid + 1, ".@") : 0);
    return demangle(stem);
}

static int compare_spans(const void *first, const void *second)
{
    const Span *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static int add_spans(Dwarf_Die *die, void *spans)
{
    Span span = { .die = *die };
    Dwarf_Addr base;
    /* What the linker dropped is said to be at 0. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &span.start, &span.end)) > 0;)
        if (span.start > 1 && span.end > span.start)
            g_array_append_val((GArray *)spans, span);
    return DWARF_CB_OK;
}

static Dwarf_Die *find_span(GArray *spans, Dwarf_Addr address)
{
    guint low = 0;
    for (guint high = spans->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(spans, Span, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Span *span = low ? &g_array_index(spans, Span, low - 1) : NULL;
    return span && address < span->end ? &span->die : NULL;
}

static void list_units(Symbols *symbols)
{
    Dwarf *dwarf = dwfl_module_getdwarf(symbols->module, &symbols->dwarf_bias);
    Dwarf_Die die, split; /* -gsplit-dwarf leaves a skeleton, and the rest in a .dwo file */
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;)
        add_spans(type == DW_UT_skeleton && split.addr ? &split : &die, symbols->units);
    g_array_sort(symbols->units, compare_spans);
}

/* Several distributions set DEBUGINFOD_URLS, with which libdw would send the file's id to a server, and wait.
 */
static int find_local_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word checksum, char **found)
{
    g_autofree char *servers = g_strdup(g_getenv("DEBUGINFOD_URLS"));
    g_unsetenv("DEBUGINFOD_URLS");
    int fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
    if (servers)
        g_setenv("DEBUGINFOD_URLS", servers, true);
    return fd;
}

Symbols *symbols_open(const char *path, const char *file)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_local_debuginfo };
    g_autofree char *name = g_path_get_basename(path);
    Symbols *symbols = g_new0(Symbols, 1);
    symbols->unnamed = site_intern((Site){ .kind = SITE_UNNAMED, .name = name, .library = path });
    symbols->units = g_array_new(false, false, sizeof(Span));
    symbols->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    symbols->sites = g_hash_table_new(NULL, NULL);
    symbols->found = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    symbols->session = dwfl_begin(&callbacks);
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        symbols->module = dwfl_report_elf(symbols->session, name, file, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    /* Nothing in those is ever a cause, and their debugging information is large. */
    if (symbols->module && !places_is_runtime(path))
        list_units(symbols);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    g_array_unref(symbols->units);
    g_hash_table_unref(symbols->functions);
    g_hash_table_unref(symbols->sites);
    g_hash_table_unref(symbols->found);
    g_free(symbols);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* dwarf_decl_file() refuses file 0, which is a unit's own in DWARF 5. */
static char *declaring_file(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    const char *file = dwarf_filesrc(files, index, NULL, NULL), *folder = text_of(&unit, DW_AT_comp_dir);
    if (file && folder && g_path_is_absolute(folder))
        return g_canonicalize_filename(file, folder);
    return g_strdup(file);
}

/* The DIE that an inlined or outlined copy stands for. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int steps = 0; steps < 8 && dwarf_attr(&die, DW_AT_abstract_origin, &attribute); steps++)
        dwarf_formref_die(&attribute, &die);
    return die;
}

static const Site *describe(const Symbols *symbols, const char *name, Dwarf_Die *declaration)
{
    g_autofree char *path = declaring_file(declaration);
    int line = 0;
    dwarf_decl_line(declaration, &line);
    return site_intern((Site){ SITE_NATIVE, line, name, path, symbols->unnamed->library });
}

/* GCC gives a lambda no name but operator(), and its place only to the class around it. */
static const Site *describe_lambda(const Symbols *symbols, Dwarf_Die *die)
{
    g_autofree Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(die, &scopes), named = 1;
    while (named < count - 1 && !dwarf_diename(&scopes[named]))
        named++;
    if (named >= count - 1)
        return describe(symbols, "<lambda>", count > 1 ? &scopes[1] : die);
    bool is_class = named == 1;
    g_autofree char *name =
        g_strconcat(dwarf_diename(&scopes[named]), is_class ? "::operator()" : "::<lambda>", NULL);
    return describe(symbols, name, is_class ? die : &scopes[1]);
}

/* NULL if it has no name. */
static const Site *describe_function(const Symbols *symbols, Dwarf_Die *die)
{
    const char *linked = text_of(die, DW_AT_linkage_name), *name = dwarf_diename(die);
    Dwarf_Attribute attribute;
    bool is_mangled = linked && (!name || g_str_has_prefix(linked, "_Z"));
    if (streq(name, "operator()") && (!is_mangled || !dwarf_attr_integrate(die, DW_AT_decl_file, &attribute)))
        return describe_lambda(symbols, die);
    if (!is_mangled && !name)
        return NULL;
    /* A template's arguments may have dots. */
    g_autofree char *plain =
        !is_mangled && strchr(name, '<') ? g_strdup(name) : symbols_plain_name(is_mangled ? linked : name);
    return describe(symbols, plain, die);
}

static void add_function(Symbols *symbols, Dwarf_Die *die, GPtrArray *sites)
{
    Dwarf_Die origin = origin_of(*die);
    const Site *site = g_hash_table_lookup(symbols->sites, origin.addr);
    site = site ? site : describe_function(symbols, &origin);
    if (!site)
        return;
    g_hash_table_insert(symbols->sites, origin.addr, (void *)site);
    g_ptr_array_add(sites, (void *)site);
}

static bool enter_child(Dwarf_Die *die, Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(die, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) > 0) {
            *die = child;
            return true;
        }
    }
    return false;
}

static void add_from_dwarf(Symbols *symbols, Dwarf_Addr address, GPtrArray *sites)
{
    Dwarf_Die *unit = find_span(symbols->units, address);
    if (!unit)
        return;
    GArray *functions = g_hash_table_lookup(symbols->functions, unit->addr);
    if (!functions) {
        functions = g_array_new(false, false, sizeof(Span));
        dwarf_getfuncs(unit, add_spans, functions, 0);
        g_array_sort(functions, compare_spans);
        g_hash_table_insert(symbols->functions, unit->addr, functions);
    }
    Dwarf_Die *function = find_span(functions, address);
    if (!function)
        return;
    add_function(symbols, function, sites);
    for (Dwarf_Die scope = *function; enter_child(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            add_function(symbols, &scope, sites);
}

static const Site *find_symbol(const Symbols *symbols, Dwarf_Addr address)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *linked = dwfl_module_addrinfo(symbols->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!linked || offset >= symbol.st_size)
        return symbols->unnamed;
    g_autofree char *name = symbols_plain_name(linked);
    return site_intern((Site){ .kind = SITE_NATIVE, .name = name, .library = symbols->unnamed->library });
}

static bool find_address(const Symbols *symbols, uint64_t offset, Dwarf_Addr *address)
{
    Dwarf_Addr bias;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = bias + segment.p_vaddr + offset - segment.p_offset;
            return true;
        }
    }
    return false;
}

const GPtrArray *symbols_find(Symbols *symbols, uint64_t offset)
{
    GPtrArray *sites = g_hash_table_lookup(symbols->found, GSIZE_TO_POINTER(offset));
    if (sites)
        return sites;
    sites = g_ptr_array_sized_new(1);
    Dwarf_Addr address;
    bool is_mapped = find_address(symbols, offset, &address);
    if (is_mapped)
        add_from_dwarf(symbols, address - symbols->dwarf_bias, sites);
    if (sites->len == 0)
        g_ptr_array_add(sites, (void *)(is_mapped ? find_symbol(symbols, address) : symbols->unnamed));
    g_hash_table_insert(symbols->found, GSIZE_TO_POINTER(offset), sites);
    return sites;
}
