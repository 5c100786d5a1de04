/* What the kinds of program that time themselves have in common. */
#pragma once

#include "daemon/runner/workloads/kind.h"

bool harness_launch_shell(const PlacedVariant *placed, Launch *launch, GError **error);

#define HARNESS_TRAITS                                                                                       \
    {                                                                                                        \
        .whole_process = true, .times_itself = true, .seeds_hashes = true, .launch = harness_launch_shell    \
    }
