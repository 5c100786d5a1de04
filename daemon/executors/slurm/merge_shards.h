/* Makes one result of shards that have all ended well. */
#pragma once

#include "daemon/executors/executor.h"

/* Decides the gate from their tallies, and ends the stage. */
bool merge_shards(Stage *stage, const Spec *spec, GError **error);
