/* Images: the pieces of CUDA code in a file. Each is one translation unit, or one linked program, for one
 * architecture. */
#pragma once

#include "schema/util/base.h"

typedef enum { IMAGE_CUBIN, IMAGE_PTX, IMAGE_OTHER } ImageKind;
typedef enum { PACKING_NONE, PACKING_LZ4, PACKING_ZSTD } Packing;

typedef struct {
    ImageKind kind;
    Packing packing;
    GBytes *stored;
    size_t size_bytes;  /* when unpacked */
    const char *suffix; /* of its architecture: "a" for sm_90a */
} Image;

/* Those of a program, library, archive, object, fatbin or cubin, or of a file called *.ptx. What is where
 * CUDA code belongs and cannot be made out is an IMAGE_OTHER. They keep `content` alive. */
GPtrArray *images_find(GBytes *content, const char *file_name);
GBytes *image_unpack(const Image *image, GError **error);
