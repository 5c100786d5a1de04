/* A report on two stored jobs. */
#pragma once

#include "daemon/store/draft.h"

/* Answers a `compare` request. Jobs that are unlike in a way that it does not allow are an ERROR_INPUT. */
extern const Drafter compare_drafter;
