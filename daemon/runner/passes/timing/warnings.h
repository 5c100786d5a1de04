/* Names what is unusual about a case's timings, since that bears on how to read its verdict. */
#pragma once

#include "daemon/runner/job/case_result.h"

/* Adds notes to a case whose timing has ended. */
void warnings_note(CaseResult *case_result);
