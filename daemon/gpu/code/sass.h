/* Reads what `nvdisasm --print-code` prints. */
#pragma once

#include "daemon/gpu/code/module.h"

/* Gives each of the module's functions that the text has its `listing` and its count of FP64 operations. The
 * listing has no addresses, and its labels are numbered from its own start, so that two can be compared. */
void sass_read(Module *module, const char *text);
