/* The log that libmatrix-footprint.so appends to. A record is a mark, an absolute path and a NUL. */
#pragma once

/* Names the log. Without it the library does nothing. */
#define FOOTPRINT_VARIABLE "MATRIX_FOOTPRINT"

typedef enum {
    MARK_READ = 'r',
    MARK_WRITTEN = 'w',
    MARK_APPENDED = '+',
    MARK_UPDATABLE = 'm', /* opened to be read and perhaps written */
    MARK_LISTED = 'l',
    MARK_ABSENT = 'a',  /* it was to be read or listed */
    MARK_PROBED = 'p',  /* asked about, whether or not it is there */
    MARK_STARTED = 'x', /* as a program, which need not be one that keeps this log */
    MARK_LOADED = 'c',  /* the program, or a library, of a process that does */
    MARK_LINKED = 'C',  /* the same, where that program is in the variant's build or checkout */
    MARK_UNSEEN = 'u',  /* started without this library */
} FootprintMark;
