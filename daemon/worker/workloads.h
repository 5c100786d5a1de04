/* The kinds of workload that matrix-worker serves. Each answers requests until matrix-run goes away. */
#pragma once

#include <stdbool.h>

/* The fields of an `open` request. Each axis then has three: its name, its type and its text. */
enum { OPEN_PASS = 1, OPEN_BENCHMARK, OPEN_AXES, FIELDS_PER_AXIS = 3, AXIS_TEXT = 2 };
/* The fields of the other requests. */
enum { RUN_DROPPED = 1, RUN_CALLS, RUN_CLOCK, CLOSE_PATH = 1, TRACE_FOLDER = 1, MISLEAD_DISGUISE = 1 };
enum { SURVEY_KIND = 1, SURVEY_SLICES, SURVEY_CALLS, SURVEY_LIMIT_NS, SURVEY_PATH };
enum { PRODUCTS_PATH = 1, PRODUCTS_REMOVABLE, RESTORE_INPUTS = 1 };

__attribute__((noreturn)) void native_serve(const char *library);
/* `command` is a shell and its arguments. `keep_output` makes standard output a part of the outcome. */
__attribute__((noreturn)) void command_serve(char *const *command, bool keep_output);
