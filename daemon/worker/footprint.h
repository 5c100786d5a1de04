/* The log that libmatrix-footprint.so keeps, in memory that all of a variant's processes share. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* Names a file to map it from. Without it the library does nothing. */
#define FOOTPRINT_VARIABLE "MATRIX_FOOTPRINT"

enum { FOOTPRINT_HASHES = 1 << 19, FOOTPRINT_BYTES = 128 << 20 };

typedef struct {
    uint64_t hashes[FOOTPRINT_HASHES]; /* of the records, so that each is kept once */
    uint64_t wanted_bytes;             /* more than there are, if records were lost */
    uint64_t in_call;                  /* matrix-run sets it while a measured call is made */
    char checkout[PATH_MAX];           /* during a build that may be reused: its checkout, and a slash */
    char records[FOOTPRINT_BYTES];     /* each is a mark, an absolute path and a NUL */
} FootprintLog;

typedef enum {
    MARK_READ = 'r',
    MARK_WRITTEN = 'w',
    MARK_APPENDED = '+',
    MARK_UPDATABLE = 'm', /* opened with its content, perhaps to be written */
    MARK_SAVED = 's',     /* written or updatable, during a measured call */
    MARK_LISTED = 'l',
    MARK_ABSENT = 'a',  /* it was to be read or listed */
    MARK_PROBED = 'p',  /* asked about, whether or not it is there */
    MARK_STARTED = 'x', /* as a program, which need not be one that keeps this log */
    MARK_LOADED = 'c',  /* the program, or a library, of a process that does */
    MARK_LINKED = 'C',  /* the same, where that program is in the variant's build or checkout */
    MARK_UNSEEN = 'u',  /* started without this library, or static */

    /* The rest are logged only while the log names a checkout. */
    MARK_SOUGHT = 'q',   /* it can have learned whether the file is there, and its permissions */
    MARK_EXAMINED = 'e', /* and its size and date */
    /* These take the place of the others, within the checkout, for a git that was asked one question. */
    MARK_GIT_OPENED = 'g', /* each time, and not only the first */
    MARK_GIT_DIRTY = 'd',  /* whether any file is modified */
    MARK_GIT_STATUS = 't', /* which are */
} FootprintMark;
