/* The list of passes, alone in a file so that another program can be linked with a longer one. */
#include "daemon/runner/passes/pass.h"

#define PASSES(X)                                                                                            \
    X(trace_pass)                                                                                            \
    X(allocation_pass)

#define DECLARE(pass) extern const Pass pass;
#define ENTRY(pass) &pass,
PASSES(DECLARE)
const Pass *const passes[] = { PASSES(ENTRY) NULL };
