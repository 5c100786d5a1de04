/* Which functions an address in a library or a program belongs to. */
#pragma once

#include "daemon/runner/passes/profile/site.h"

typedef struct Symbols Symbols;

/* A file that cannot be read has no names. `file` is where this process finds what a sampled one calls
 * `path`. */
Symbols *symbols_open(const char *path, const char *file);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* The sites at that offset in the file: a function, then each that is inlined there. Never none. */
const GPtrArray *symbols_find(Symbols *symbols, uint64_t offset);

/* Demangled, and without what differs between two builds of one function. */
char *symbols_plain_name(const char *symbol);
