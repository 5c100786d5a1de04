#include "daemon/runner/passes/kernels/kernels.h"

void kernels_compare(Measurement *measurement)
{
}
