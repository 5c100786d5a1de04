/* A report as people read it: for a terminal, or in Markdown. */
#pragma once

#include "schema/report.h"

/* The two say the same things in the same order; only the mark-up differs, and Markdown offers trailers. */
typedef struct {
    FILE *out;
    bool markdown;
    bool all;            /* nothing is left out of long lists */
    const char *columns; /* an axis whose values go side by side, or NULL */
} Page;

void prose_print(const Page *page, const Report *report);
