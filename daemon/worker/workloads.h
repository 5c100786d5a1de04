/* The kinds of workload that matrix-worker serves. Each answers requests until matrix-run goes away. */
#pragma once

#include <stdbool.h>

/* The fields of an `open` request. Each axis then has three: its name, its type and its text. */
enum { OPEN_PASS = 1, OPEN_BENCHMARK, OPEN_AXES, FIELDS_PER_AXIS = 3, AXIS_TEXT = 2 };
/* The fields of `run`, `close` and `trace`. */
enum { RUN_DROPPED = 1, RUN_CALLS, CLOSE_PATH = 1, TRACE_FOLDER = 1 };

__attribute__((noreturn)) void native_serve(const char *library);
/* Without `keep_output`, standard output is no part of the outcome. */
__attribute__((noreturn)) void command_serve(const char *command, bool keep_output);
