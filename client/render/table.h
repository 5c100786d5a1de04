/* Aligned text and Markdown tables. Cells are plain text: they are made safe for the medium here. */
#pragma once

#include "schema/util/base.h"

typedef enum { TONE_PLAIN, TONE_BAD, TONE_DOUBT, TONE_GOOD, TONE_FAINT, TONE_STRONG } Tone;

typedef struct Table Table;

Table *table_new(void);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* With `code`, Markdown shows the column's cells as code. */
void table_add_column(Table *table, const char *title, bool right, bool code);
/* Fills the next cell, row by row, with `text`, which it takes. NULL is shown as a dash. */
void table_add_cell(Table *table, char *text, Tone tone);
/* A remark on the row just completed. */
void table_add_remark(Table *table, const char *text);
/* A remark in three parts, which line up with those of the row's other findings. `subject` is code. */
void table_add_finding(Table *table, const char *amount, const char *subject, const GPtrArray *phrases);

void table_print(const Table *table, FILE *out, bool markdown);

/* Prints one line's worth of text, in colour only if `out` is a terminal and NO_COLOR is unset. */
void print_toned(FILE *out, const char *text, Tone tone);
/* Prints text so that Markdown shows it as it is, on one line. */
void print_markdown(FILE *out, const char *text);
/* Prints lines as an indented block, or as a fenced one in Markdown. */
void print_block(FILE *out, const char *text, bool markdown);
