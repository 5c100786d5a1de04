#include "daemon/runner/job/environment.h"
#include "daemon/runner/job/footprint.h"
