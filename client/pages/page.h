/* The shell of every page: one HTML file that holds its style, its scripts and its data. */
#pragma once

#include "schema/util/json.h"

typedef enum { PAGE_REPORT, PAGE_INDEX, PAGE_HISTORY } PageKind;

/* `data` is JSON text for the scripts. `plain` is what the page shows until they replace it. A page of a
 * site has a `stamp` in hexadecimal, which may be empty; any other has NULL. */
char *page_compose(PageKind kind, const char *title, const char *data, const char *plain, const char *stamp);
/* Whether text is the start of a page of a site. */
bool page_is_of_site(const char *start);
/* The stamp in such a start, or NULL. */
char *page_read_stamp(const char *start);

/* A number in no more digits than a plot can use. */
json_t *page_number(double value);
