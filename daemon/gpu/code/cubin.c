/* Reads a cubin: an ELF file with a section .text.NAME for each function that is not part of another. A
 * function's other sections name that one in sh_info. Sections for debuggers are left out, since they hold
 * paths and line numbers. */
#include "daemon/gpu/code/cubin.h"

#include "daemon/gpu/code/operand.h"
#include "daemon/gpu/code/sections.h"
#include "daemon/gpu/code/symbols.h"

enum { STO_CUDA_ENTRY = 0x10 };
/* The numbers of what `cuobjdump -elf` calls EIATTR_*. */
enum {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_PARAM_CBANK = 0x0a,
    ATTRIBUTE_EXTERNS = 0x0f,
    ATTRIBUTE_REQNTID = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_MIN_STACK_SIZE = 0x12,
    ATTRIBUTE_MAX_STACK_SIZE = 0x23,
    ATTRIBUTE_REGCOUNT = 0x2f,
    ATTRIBUTE_CUDA_API_VERSION = 0x37,
};
enum { FORMAT_SIZED = 4 };
/* From sm_90 on, a linked kernel's section also holds what the system keeps for each block. */
enum { RESERVED_SHARED_BYTES = 1024 };

typedef struct {
    const Sections *all;
    Module *module;
    Definition **of_symbol, **of_section;
    GChecksum **digests; /* by section, of the functions */
    const Section *constants, *addresses;
    GPtrArray *constant_symbols;            /* by address */
    Definition *any_constant, *any_address; /* what a function uses if it may read any part of those */
} Reader;

typedef struct {
    uint8_t id;
    const char *bytes; /* all of it */
    size_t size;
    uint32_t words[3]; /* the start of its value */
} Attribute;

static bool is_code(const Section *section)
{
    return g_str_has_prefix(section->name, ".text.") && section->bytes;
}

static bool is_data(const Section *section)
{
    return g_str_has_prefix(section->name, ".nv.global") || g_str_has_prefix(section->name, ".nv.constant");
}

/* The section of the function that this one belongs to; or 0. */
static size_t owner_of(const Reader *reader, const Section *section)
{
    size_t owner = section->header.sh_info;
    bool may_belong = g_str_has_prefix(section->name, ".nv.") &&
                      !g_str_has_prefix(section->name, ".nv.merc") &&
                      !g_str_has_prefix(section->name, ".nv.capmerc");
    return may_belong && owner < reader->all->n_sections && reader->digests[owner] ? owner : 0;
}

static bool fits(const Symbol *symbol, const Section *section)
{
    return symbol->entry.st_value <= section->size &&
           symbol->entry.st_size <= section->size - symbol->entry.st_value;
}

static void define_function(Reader *reader, size_t index)
{
    const Symbol *symbol = &reader->all->symbols[index];
    const Section *section = &reader->all->sections[symbol->section];
    if (reader->of_section[symbol->section] || !streq(symbol->name, section->name + strlen(".text.")))
        return;
    bool is_kernel = symbol->entry.st_other & STO_CUDA_ENTRY;
    Definition *function =
        module_define(reader->module, is_kernel ? DEFINES_KERNEL : DEFINES_FUNCTION, symbol->name);
    function->symbol = index;
    function->figures[KERNEL_SHARED_BYTES] = 0;
    /* Before sm_70 an instruction has 8 bytes, and a word that schedules them leads every three. */
    function->figures[KERNEL_INSTRUCTIONS] =
        (int64_t)(reader->module->sm >= 70 ? section->size / INSTRUCTION_BYTES : section->size / 32 * 3);
    if (section->header.sh_info >> 24)
        function->figures[KERNEL_REGISTERS] = section->header.sh_info >> 24;
    reader->of_symbol[index] = reader->of_section[symbol->section] = function;
    reader->digests[symbol->section] = digest_new();
}

static void define_data(Reader *reader, size_t index)
{
    const Symbol *symbol = &reader->all->symbols[index];
    const Section *section = &reader->all->sections[symbol->section];
    /* Headers define many empty objects, each of one byte with no value. */
    bool is_empty = symbol->entry.st_size == 1 && !section->bytes;
    if (symbol_is_string(symbol->name) && section->bytes)
        reader->of_symbol[index] = module_define_string(
            reader->module, section->bytes + symbol->entry.st_value, symbol->entry.st_size);
    else
        reader->of_symbol[index] =
            module_define(reader->module, is_empty ? DEFINES_PART : DEFINES_DATA, symbol->name);
    if (section == reader->constants)
        g_ptr_array_add(reader->constant_symbols, (void *)symbol);
}

static int by_address(const void *a, const void *b)
{
    uint64_t first = (*(Symbol *const *)a)->entry.st_value, second = (*(Symbol *const *)b)->entry.st_value;
    return (first > second) - (first < second);
}

/* Fails if there is code or data that no definition would cover. */
static bool define_all(Reader *reader)
{
    const Sections *all = reader->all;
    for (size_t i = 0; i < all->n_sections; i++) {
        if (streq(all->sections[i].name, ".nv.constant3"))
            reader->constants = &all->sections[i];
        if (streq(all->sections[i].name, ".nv.constant4"))
            reader->addresses = &all->sections[i];
    }
    for (size_t i = 0; i < all->n_symbols; i++)
        if (GELF_ST_TYPE(all->symbols[i].entry.st_info) == STT_FUNC &&
            is_code(&all->sections[all->symbols[i].section]))
            define_function(reader, i);
    g_autofree bool *has_variables = g_new0(bool, all->n_sections);
    for (size_t i = 0; i < all->n_symbols; i++) {
        const Symbol *symbol = &all->symbols[i];
        const Section *section = &all->sections[symbol->section];
        if (!is_data(section) || owner_of(reader, section) || symbol->entry.st_size == 0 ||
            GELF_ST_TYPE(symbol->entry.st_info) == STT_SECTION)
            continue;
        if (!fits(symbol, section))
            return false;
        define_data(reader, i);
        has_variables[symbol->section] = true;
    }
    g_ptr_array_sort(reader->constant_symbols, by_address);
    for (size_t i = 0; i < all->n_sections; i++) {
        const Section *section = &all->sections[i];
        if (is_code(section) && !reader->of_section[i])
            return false;
        if (is_data(section) && section->size && !has_variables[i] && !owner_of(reader, section) &&
            section != reader->addresses)
            reader->of_section[i] = module_define(reader->module, DEFINES_DATA, section->name);
    }
    reader->any_constant = module_define(reader->module, DEFINES_PART, "the __constant__ data of its module");
    reader->any_address = module_define(reader->module, DEFINES_PART, "the variables of its module");
    return true;
}

/* Adds what a symbol stands for, by a name that does not depend on the rest of the module. */
static void add_reference(const Reader *reader, Definition *user, GChecksum *digest, size_t index)
{
    const Symbol *symbol = &reader->all->symbols[index];
    Definition *used =
        reader->of_symbol[index] ? reader->of_symbol[index] : reader->of_section[symbol->section];
    definition_use(user, used);
    if (!reader->of_symbol[index])
        digest_add_number(digest, symbol->entry.st_value);
    if (used) {
        digest_add_text(digest, used == user ? "" : used->name);
    } else if (symbol->section) {
        digest_add_number(digest, symbol->entry.st_size);
    } else {
        g_autofree char *name = symbol_stable(symbol->name);
        digest_add_text(digest, name);
    }
}

static void add_relocations(const Reader *reader, Definition *user, GChecksum *digest, const Section *section,
                            uint64_t start, uint64_t size)
{
    for (guint i = section_find_relocation(section, start); i < section->relocations->len; i++) {
        const Relocation *relocation = &g_array_index(section->relocations, Relocation, i);
        if (relocation->offset - start >= size)
            break;
        digest_add_number(digest, relocation->offset - start);
        digest_add_number(digest, relocation->type);
        digest_add_number(digest, (uint64_t)relocation->addend);
        add_reference(reader, user, digest, relocation->symbol);
    }
}

static void add_range(const Reader *reader, Definition *user, GChecksum *digest, const Section *section,
                      uint64_t start, uint64_t size)
{
    if (section->bytes)
        digest_add_bytes(digest, section->bytes + start, size);
    digest_add_number(digest, size);
    add_relocations(reader, user, digest, section, start, size);
}

static const Symbol *find_constant(const Reader *reader, uint64_t offset)
{
    guint low = 0, high = reader->constant_symbols->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const Symbol *symbol = reader->constant_symbols->pdata[middle];
        if (offset < symbol->entry.st_value)
            high = middle;
        else if (offset - symbol->entry.st_value >= symbol->entry.st_size)
            low = middle + 1;
        else
            return symbol;
    }
    return NULL;
}

/* Adds the variable that an operand names. Returns whether it did, so that its offset need not count. */
static bool add_operand(const Reader *reader, Definition *user, GChecksum *digest,
                        const ConstantOperand *operand)
{
    if (operand->indexed) {
        definition_use(user, operand->bank == BANK_CONSTANTS ? reader->any_constant : reader->any_address);
        return false;
    }
    if (operand->bank == BANK_ADDRESSES) {
        uint64_t slot = operand->offset / 8 * 8, size = MAX(operand->size_bytes, 8);
        if (!reader->addresses || slot + size > reader->addresses->size)
            return false;
        add_range(reader, user, digest, reader->addresses, slot, size);
        digest_add_number(digest, operand->offset - slot);
        return true;
    }
    const Symbol *symbol = find_constant(reader, operand->offset);
    if (!symbol)
        return false;
    /* A wide load may take in the next variables too. */
    for (uint64_t further = 4; further < operand->size_bytes; further += 4) {
        const Symbol *next = find_constant(reader, operand->offset + further);
        if (next && next != symbol)
            add_reference(reader, user, digest, (size_t)(next - reader->all->symbols));
    }
    add_reference(reader, user, digest, (size_t)(symbol - reader->all->symbols));
    digest_add_number(digest, operand->offset - symbol->entry.st_value);
    return true;
}

static void add_code(const Reader *reader, Definition *function, GChecksum *digest, const Section *section)
{
    g_autofree char *code = g_memdup2(section->bytes, section->size);
    bool readable = operand_is_readable(reader->module->sm),
         has_banks = reader->constants || reader->addresses;
    if (!readable) {
        definition_use(function, reader->any_constant);
        definition_use(function, reader->any_address);
    }
    for (size_t at = 0; has_banks && readable && at + INSTRUCTION_BYTES <= section->size;
         at += INSTRUCTION_BYTES) {
        ConstantOperand operand;
        if (!operand_read(reader->module->sm, section->bytes, at, &operand) ||
            !add_operand(reader, function, digest, &operand))
            continue;
        digest_add_number(digest, at);
        uint64_t word;
        memcpy(&word, code + operand.holder, sizeof word);
        word &= ~operand.offset_bits;
        memcpy(code + operand.holder, &word, sizeof word);
    }
    digest_add_bytes(digest, code, section->size);
    add_relocations(reader, function, digest, section, 0, section->size);
}

static bool next_attribute(const Section *section, size_t *at, Attribute *attribute)
{
    if (!section->bytes || section->size - *at < 4)
        return false;
    const uint8_t *header = (const uint8_t *)section->bytes + *at;
    size_t value_size = header[0] == FORMAT_SIZED ? (size_t)(header[2] | header[3] << 8) : 0;
    value_size = MIN(value_size, section->size - *at - 4);
    *attribute = (Attribute){ header[1], section->bytes + *at, 4 + value_size, { 0 } };
    memcpy(attribute->words, header + 4, MIN(value_size, sizeof attribute->words));
    *at += attribute->size;
    return true;
}

/* Returns whether the attribute is one of those that give a figure of the symbol that they start with. */
static bool read_figure(const Reader *reader, const Attribute *attribute)
{
    uint32_t symbol = attribute->words[0], value = attribute->words[1];
    Definition *function = symbol < reader->all->n_symbols ? reader->of_symbol[symbol] : NULL;
    /* Until it is linked, only a function's own frame is known. Recursion has no bound. */
    int stack = reader->module->relocatable ? ATTRIBUTE_FRAME_SIZE : ATTRIBUTE_MIN_STACK_SIZE;
    if (function && attribute->id == ATTRIBUTE_REGCOUNT)
        function->figures[KERNEL_REGISTERS] = value;
    if (function && attribute->id == stack && value != UINT32_MAX)
        function->figures[KERNEL_STACK_BYTES] = value;
    return attribute->id == ATTRIBUTE_REGCOUNT || attribute->id == ATTRIBUTE_FRAME_SIZE ||
           attribute->id == ATTRIBUTE_MIN_STACK_SIZE || attribute->id == ATTRIBUTE_MAX_STACK_SIZE;
}

static void read_attributes(const Reader *reader, const Section *section, size_t owner)
{
    Attribute attribute;
    for (size_t at = 0; next_attribute(section, &at, &attribute);) {
        /* These hold the indexes of symbols, or the toolkit's version. */
        if (read_figure(reader, &attribute) || !owner || attribute.id == ATTRIBUTE_PARAM_CBANK ||
            attribute.id == ATTRIBUTE_EXTERNS || attribute.id == ATTRIBUTE_CUDA_API_VERSION)
            continue;
        digest_add_bytes(reader->digests[owner], attribute.bytes, attribute.size);
        const uint32_t *words = attribute.words;
        if (attribute.id == ATTRIBUTE_MAX_THREADS || attribute.id == ATTRIBUTE_REQNTID)
            reader->of_section[owner]->max_threads = (uint32_t)(words[0] * words[1] * words[2]);
    }
}

/* Pairs of a caller and a callee, up to the mark that starts another kind of entry. */
static void read_calls(const Reader *reader, const Section *section)
{
    int32_t pair[2];
    for (size_t at = 0; section->bytes && at + sizeof pair <= section->size; at += sizeof pair) {
        memcpy(pair, section->bytes + at, sizeof pair);
        if (pair[1] < -1)
            break;
        if ((size_t)pair[0] < reader->all->n_symbols && (size_t)pair[1] < reader->all->n_symbols &&
            reader->of_symbol[pair[0]])
            definition_use(reader->of_symbol[pair[0]], reader->of_symbol[pair[1]]);
    }
}

static void read_shared(const Module *module, Definition *function, const Section *section)
{
    int64_t size = (int64_t)MIN(section->size, UINT32_MAX);
    bool has_reserve = module->sm >= 90 && !module->relocatable && size >= RESERVED_SHARED_BYTES;
    function->figures[KERNEL_SHARED_BYTES] = has_reserve ? size - RESERVED_SHARED_BYTES : size;
}

static void read_whole(const Reader *reader, Definition *definition, const Section *section)
{
    GChecksum *digest = digest_new();
    if (section && section->size)
        add_range(reader, definition, digest, section, 0, section->size);
    definition->digest = digest_finish(digest);
}

static void read_section(const Reader *reader, size_t index)
{
    const Section *section = &reader->all->sections[index];
    size_t owner = owner_of(reader, section);
    Definition *own = reader->of_section[index];
    if (reader->digests[index]) {
        add_code(reader, own, reader->digests[index], section);
    } else if (g_str_has_prefix(section->name, ".nv.info")) {
        read_attributes(reader, section, owner);
    } else if (streq(section->name, ".nv.callgraph")) {
        read_calls(reader, section);
    } else if (owner && g_str_has_prefix(section->name, ".nv.shared")) {
        read_shared(reader->module, reader->of_section[owner], section);
    } else if (owner) {
        add_range(reader, reader->of_section[owner], reader->digests[owner], section, 0, section->size);
    } else if (own) {
        read_whole(reader, own, section);
    }
}

static void read_variables(const Reader *reader)
{
    for (size_t i = 0; i < reader->all->n_symbols; i++) {
        const Symbol *symbol = &reader->all->symbols[i];
        const Section *section = &reader->all->sections[symbol->section];
        Definition *variable = reader->of_symbol[i];
        if (!variable || definition_is_code(variable) || variable->digest)
            continue;
        GChecksum *digest = digest_new();
        digest_add_text(digest, section->name);
        add_range(reader, variable, digest, section, symbol->entry.st_value, symbol->entry.st_size);
        variable->digest = digest_finish(digest);
    }
    read_whole(reader, reader->any_constant, reader->constants);
    read_whole(reader, reader->any_address, reader->addresses);
}

static int architecture_of(const GElf_Ehdr *header)
{
    return (int)((header->e_ident[EI_ABIVERSION] >= 8 ? header->e_flags >> 8 : header->e_flags) & 0xff);
}

Module *cubin_read(GBytes *image, GStringChunk *names, GError **error)
{
    g_autoptr(Sections) all = sections_read(image, error);
    if (!all)
        return NULL;
    g_autoptr(Module) module = module_new(names);
    module->sm = architecture_of(&all->header);
    module->relocatable = all->header.e_type == ET_REL;
    g_autofree Definition **of_symbol = g_new0(Definition *, all->n_symbols);
    g_autofree Definition **of_section = g_new0(Definition *, all->n_sections);
    g_autofree GChecksum **digests = g_new0(GChecksum *, all->n_sections);
    g_autoptr(GPtrArray) constant_symbols = g_ptr_array_new();
    Reader reader = { all, module, of_symbol, of_section, digests, .constant_symbols = constant_symbols };
    bool defined = define_all(&reader);
    for (size_t i = 1; defined && i < all->n_sections; i++)
        read_section(&reader, i);
    if (defined)
        read_variables(&reader);
    for (size_t i = 0; i < all->n_sections; i++) {
        if (!digests[i])
            continue;
        digest_add_bytes(digests[i], of_section[i]->figures, sizeof of_section[i]->figures);
        of_section[i]->digest = digest_finish(digests[i]);
    }
    if (!defined)
        return fail_null(error, ERROR_INPUT, "the cubin's symbols do not fit its sections");
    return g_steal_pointer(&module);
}
