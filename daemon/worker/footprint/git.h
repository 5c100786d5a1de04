#pragma once

#include "daemon/worker/footprint.h"

/* Some commands of git read every file, and say little of them: this is their mark. 0 is for any other. */
FootprintMark git_question(char **argv);
