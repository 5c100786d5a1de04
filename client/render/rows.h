/* A list of JSON objects in any output format. JSON, JSON Lines and CSV are written as the rows arrive. */
#pragma once

#include "client/lib/cli.h"

/* Arrays of these end with a NULL key. JSON formats ignore them, and print whole rows. */
typedef struct {
    const char *key;
    bool right;
    char *(*show)(const json_t *row); /* instead of the member `key` */
} Column;

typedef struct Rows Rows;

Rows *rows_begin(FILE *out, Format format, const Column *columns);
void rows_add(Rows *rows, const json_t *row);
/* Finishes the output, and frees `rows`. */
void rows_end(Rows *rows);
/* All three, for an array. Returns its size. */
size_t rows_print(FILE *out, Format format, const Column *columns, const json_t *array);
