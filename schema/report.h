/* Reading a report's JSON, for the daemon that writes it and the client that shows it. */
#pragma once

#include "schema/util/json.h"

/* What became of a case, from worst to best. */
typedef enum {
    RESULT_FAILED,
    RESULT_ERROR,
    RESULT_SLOWER,
    RESULT_UNSURE,
    RESULT_FASTER,
    RESULT_SAME,
    RESULT_TIMED,   /* a lone variant, so there is no verdict */
    RESULT_UNTIMED, /* it ran, but was not timed */
    RESULT_MISSING,
    RESULT_SKIPPED,
    RESULT_N_KINDS,
} Result;
extern const char *const result_names[];

/* `row` is an entry of a report's `cases`. */
Result report_result(const json_t *row);
