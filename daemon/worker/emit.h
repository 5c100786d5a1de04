/* Writes outcome files, in the format of daemon/runner/job/outcome.h. A failed write ends the worker. */
#pragma once

#include <stdint.h>
#include <stdio.h>

FILE *emit_open(const char *path);
void emit_close(FILE *file);

/* Followed by `count` keys, each an emit_text(), alternating with their values. */
void emit_map(FILE *file, size_t count);
void emit_text(FILE *file, const char *text);
void emit_sized_text(FILE *file, const char *text, size_t size_bytes);
void emit_none(FILE *file);
void emit_integer(FILE *file, int64_t value);
void emit_array(FILE *file, const char *type, int64_t count, const void *data, size_t size_bytes);
/* The whole content of a file, as text. */
void emit_file(FILE *file, int fd);
