/* A module: what one image defines. Two definitions have the same digest if they differ only in where they
 * were built, and in where they and what they refer to were placed. */
#pragma once

#include "schema/kernel.h"

typedef enum {
    DEFINES_KERNEL,
    DEFINES_FUNCTION,
    DEFINES_DATA,
    DEFINES_PART, /* something with no name in the source, which matters only to what uses it */
} DefinitionKind;

typedef struct {
    DefinitionKind kind;
    const char *name; /* from symbol_stable() */
    uint64_t digest;
    GPtrArray *uses;                   /* other definitions of its module */
    int64_t figures[KERNEL_N_FIGURES]; /* its own; NO_INT if the image does not give one */
    int64_t max_threads;               /* of a block, from __launch_bounds__; or 0 */
    size_t symbol;                     /* its index in a cubin */
    char *listing;                     /* its code as text, once that has been asked for; or NULL */
} Definition;

typedef struct {
    GPtrArray *definitions;
    int sm; /* 90 for sm_90 */
    bool is_ptx;
    bool relocatable; /* the device linker has yet to settle its figures */
    GStringChunk *names;
} Module;

/* `names` is borrowed, and keeps each name once for all the modules that share it. */
Module *module_new(GStringChunk *names);
void module_free(Module *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

Definition *module_define(Module *module, DefinitionKind kind, const char *symbol);
/* The compiler numbers the strings of a module, so they are known by their content instead. */
bool symbol_is_string(const char *symbol);
/* Leaves out the folders of source files, which __FILE__ puts in each assertion. */
Definition *module_define_string(Module *module, const char *bytes, size_t size);

static inline bool definition_is_code(const Definition *definition)
{
    return definition->kind == DEFINES_KERNEL || definition->kind == DEFINES_FUNCTION;
}

void definition_use(Definition *definition, Definition *used);
/* It, and then all that it uses, however indirectly. */
GPtrArray *definition_reach(const Definition *definition);

GChecksum *digest_new(void);
void digest_add_number(GChecksum *digest, uint64_t number);
void digest_add_bytes(GChecksum *digest, const void *bytes, size_t size);
void digest_add_text(GChecksum *digest, const char *text);
/* Frees it. */
uint64_t digest_finish(GChecksum *digest);
