#include "daemon/runner/passes/profile/profile.h"

bool profile_pass(Measurement *measurement, Watch *watch)
{
    return false;
}
