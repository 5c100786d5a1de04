/* The CUDA code in a variant's build, as pieces: each is an image in one of its files. */
#pragma once

#include "daemon/gpu/code/image.h"
#include "daemon/gpu/code/module.h"
#include "daemon/runner/job/attempt.h"

typedef struct {
    const char *file; /* from the top of the build: "build/libsolve.so" */
    const Image *image;
    Module *module;     /* once it has been read */
    char *architecture; /* likewise: "sm_90", or "compute_90" for PTX */
    char *problem;      /* why it could not be; or NULL */
} Piece;

typedef struct {
    GPtrArray *pieces;
    GPtrArray *images, *files; /* own what those point to */
    char *unopened;            /* why a file that may hold more could not be opened; or NULL */
    char *nvdisasm;            /* one that the build installed; or NULL */
} BuildCode;

/* Finds the pieces, and reads none. */
BuildCode *build_code_find(const PlacedVariant *placed);
void build_code_free(BuildCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildCode, build_code_free)

/* Sets its `module`, or else its `problem`. */
bool piece_read(Piece *piece, GStringChunk *names);
