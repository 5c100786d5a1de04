/* Turns a result file into the parts of `import` requests. */
#pragma once

#include "schema/formats/formats.h"

/* What is known of a file from outside it. What is NULL or 0 is left to the file. */
typedef struct {
    const char *name, *variant, *device, *revision;
    int64_t time;         /* unless the file has one */
    int64_t ordinal;      /* of the revision, for a file that is dated by its commit */
    const char *document; /* the name to keep the file's own text under */
    const char *batch;    /* files with the same text here, and the same facts, make one job */
} Origin;

/* Each part as JSON text. The same results, from the same origin, always give the same keys. */
GPtrArray *parts_make(const ResultFile *file, const Origin *origin);
