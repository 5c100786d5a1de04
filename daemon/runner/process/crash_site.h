/* Words where a worker crashed, from what it sent as it died. Each result starts with "in". */
#pragma once

#include "daemon/runner/process/view.h"

/* `offset` is in hexadecimal. A line needs the library's debugging information, and a name addr2line. */
char *crash_site_in_library(const View *view, const char *library, const char *offset);
/* From what Python's faulthandler wrote; NULL if that names no frame. */
char *crash_site_in_traceback(const char *traceback, const char *workload_path);
