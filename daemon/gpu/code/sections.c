#include "daemon/gpu/code/sections.h"

void sections_free(Sections *sections)
{
    if (!sections)
        return;
    for (size_t i = 0; i < sections->n_sections; i++)
        g_array_unref(sections->sections[i].relocations);
    g_free(sections->sections);
    g_free(sections->symbols);
    elf_end(sections->elf);
    g_free(sections);
}

/* In relocatable code these have types of NVIDIA's own, and not SHT_NOBITS. */
static bool only_takes_room(const Section *section)
{
    return section->header.sh_type == SHT_NOBITS || streq(section->name, ".nv.global") ||
           g_str_has_prefix(section->name, ".nv.shared") || g_str_has_prefix(section->name, ".nv.local") ||
           g_str_has_prefix(section->name, ".nv.merc.");
}

static bool read_headers(Sections *all, GBytes *image)
{
    size_t size, count, names;
    const char *data = g_bytes_get_data(image, &size);
    if (elf_getshdrnum(all->elf, &count) != 0 || count == 0 || count > size / sizeof(Elf64_Shdr) ||
        elf_getshdrstrndx(all->elf, &names) != 0)
        return false;
    all->sections = g_new0(Section, count);
    while (all->n_sections < count) {
        Elf_Scn *handle = elf_getscn(all->elf, all->n_sections);
        Section *section = &all->sections[all->n_sections++];
        section->relocations = g_array_new(false, false, sizeof(Relocation));
        if (!gelf_getshdr(handle, &section->header))
            return false;
        section->name = elf_strptr(all->elf, names, section->header.sh_name);
        if (!section->name)
            return false;
        section->size = section == all->sections ? 0 : section->header.sh_size;
        if (section->size == 0 || only_takes_room(section))
            continue;
        if (section->header.sh_offset > size || section->size > size - section->header.sh_offset)
            return false;
        section->bytes = data + section->header.sh_offset;
    }
    return true;
}

static size_t find_type(const Sections *all, uint32_t type)
{
    for (size_t i = 1; i < all->n_sections; i++)
        if (all->sections[i].header.sh_type == type && all->sections[i].bytes)
            return i;
    return 0;
}

static Elf_Data *data_of(const Sections *all, size_t section)
{
    return section ? elf_getdata(elf_getscn(all->elf, section), NULL) : NULL;
}

static bool read_symbols(Sections *all, size_t table)
{
    Elf_Data *entries = data_of(all, table), *extension = data_of(all, find_type(all, SHT_SYMTAB_SHNDX));
    all->n_symbols = all->sections[table].size / sizeof(Elf64_Sym);
    all->symbols = g_new0(Symbol, all->n_symbols);
    for (size_t i = 0; i < all->n_symbols; i++) {
        Symbol *symbol = &all->symbols[i];
        Elf32_Word extended = 0;
        if (!gelf_getsymshndx(entries, extension, (int)i, &symbol->entry, &extended))
            return false;
        symbol->name = elf_strptr(all->elf, all->sections[table].header.sh_link, symbol->entry.st_name);
        if (symbol->entry.st_shndx == SHN_XINDEX)
            symbol->section = extended;
        else if (symbol->entry.st_shndx < SHN_LORESERVE)
            symbol->section = symbol->entry.st_shndx;
        if (!symbol->name || symbol->section >= all->n_sections)
            return false;
    }
    return true;
}

static bool read_relocations(Sections *all, const Section *table)
{
    size_t entry_size = table->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (table->header.sh_info >= all->n_sections)
        return false;
    for (size_t at = 0; table->bytes && at + entry_size <= table->size; at += entry_size) {
        Elf64_Rela entry = { 0 };
        memcpy(&entry, table->bytes + at, entry_size);
        Relocation relocation = { entry.r_offset, ELF64_R_TYPE(entry.r_info), ELF64_R_SYM(entry.r_info),
                                  entry.r_addend };
        if (relocation.symbol >= all->n_symbols)
            return false;
        g_array_append_val(all->sections[table->header.sh_info].relocations, relocation);
    }
    return true;
}

static int by_offset(const void *a, const void *b)
{
    const Relocation *first = a, *second = b;
    if (first->offset != second->offset)
        return first->offset < second->offset ? -1 : 1;
    return (first->type > second->type) - (first->type < second->type);
}

static bool read_all(Sections *all, GBytes *image)
{
    if (!gelf_getehdr(all->elf, &all->header) || all->header.e_machine != EM_CUDA ||
        all->header.e_ident[EI_CLASS] != ELFCLASS64 || all->header.e_ident[EI_DATA] != ELFDATA2LSB ||
        all->header.e_shoff % sizeof(uint64_t) || !read_headers(all, image) ||
        !read_symbols(all, find_type(all, SHT_SYMTAB)))
        return false;
    for (size_t i = 1; i < all->n_sections; i++) {
        uint32_t type = all->sections[i].header.sh_type;
        if ((type == SHT_REL || type == SHT_RELA) && !read_relocations(all, &all->sections[i]))
            return false;
    }
    for (size_t i = 1; i < all->n_sections; i++)
        g_array_sort(all->sections[i].relocations, by_offset);
    return true;
}

Sections *sections_read(GBytes *image, GError **error)
{
    g_autoptr(Sections) all = g_new0(Sections, 1);
    elf_version(EV_CURRENT);
    all->elf = elf_memory((char *)g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    if (!read_all(all, image))
        return fail_null(error, ERROR_INPUT, "the cubin is damaged, or in an unknown format");
    return g_steal_pointer(&all);
}

guint section_find_relocation(const Section *section, uint64_t offset)
{
    guint low = 0, high = section->relocations->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(section->relocations, Relocation, middle).offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
