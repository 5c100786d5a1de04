/* A function as one variant has it. */
#pragma once

#include "schema/util/base.h"

typedef enum {
    SITE_NATIVE,
    SITE_UNNAMED, /* somewhere in a library that has no symbol for it, whose name it takes */
    SITE_PYTHON,
    SITE_LABEL, /* no function: a program, other threads, or code that was compiled at run time */
} SiteKind;

typedef struct {
    SiteKind kind;
    int line; /* 0 if it is not known */
    const char *name;
    const char *path;    /* of its source; or NULL */
    const char *library; /* the path of its machine code; or NULL */
} Site;

/* The one copy of such a site, which lasts as long as the process. Its texts are interned, as valid UTF-8. */
const Site *site_intern(Site site);
const Site *site_label(const char *name);
