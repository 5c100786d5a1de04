/* A cubin's sections, symbols and relocations, as plain arrays. They point into the image. */
#pragma once

#include <gelf.h>

#include "schema/util/base.h"

typedef struct {
    uint64_t offset, type;
    size_t symbol; /* an index that exists */
    int64_t addend;
} Relocation;

typedef struct {
    const char *name;
    GElf_Shdr header;
    const char *bytes; /* NULL if it only takes room */
    size_t size;
    GArray *relocations; /* of it, by offset */
} Section;

typedef struct {
    const char *name;
    GElf_Sym entry;
    size_t section; /* an index that exists; 0 for none */
} Symbol;

typedef struct {
    Elf *elf;
    GElf_Ehdr header;
    Section *sections;
    Symbol *symbols;
    size_t n_sections, n_symbols;
} Sections;

Sections *sections_read(GBytes *image, GError **error);
void sections_free(Sections *sections);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sections, sections_free)

/* The position of the section's first relocation at or after `offset`. */
guint section_find_relocation(const Section *section, uint64_t offset);
