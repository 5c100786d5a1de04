/* A list of records in any output format. JSON, JSON Lines and CSV are written as the rows arrive.
 *
 * A row comes as JSON, so that one of the daemon's is printed whole, as it was sent. */
#pragma once

#include "client/lib/cli.h"

typedef struct {
    const char *key;
    bool right;
    char *(*show)(const void *record); /* instead of the member `key` */
} ColumnStyle;

/* JSON formats ignore it. */
typedef struct {
    const RecordType *(*type)(void); /* of the record that `show` takes */
    const char *keys;                /* of the columns, with commas between them */
    const ColumnStyle *styles;       /* of those that have one, ending with { 0 }; or NULL */
} RowLayout;

typedef struct Rows Rows;

Rows *rows_begin(FILE *out, Format format, const RowLayout *layout);
void rows_add(Rows *rows, const json_t *row);
/* Finishes the output, and frees `rows`. */
void rows_end(Rows *rows);
/* All three, for an array and standard output. */
void rows_print(Format format, const RowLayout *layout, const json_t *array);
