/* A file's content, as it is compared between variants. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    char *data; /* the caller's to free; NULL if the file cannot be read */
    size_t size_bytes;
} Content;

/* The paths of the variant's folders become ".", and a very large file its checksum. `omitted` lists the
 * lines to leave out, in rising order and from 1, each after a comma. */
Content content_read(const char *name, const char *omitted);
bool content_is_program(Content content);
/* The lines of two runs' files that differ or hold the time of day, for `omitted`; the caller frees the text.
 * NULL if too little would be left. */
char *content_find_unsteady_lines(Content first, Content second);
