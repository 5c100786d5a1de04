/* A sweep is a job whose state and gate follow from those of its members. They have the ids after its own. */
#pragma once

#include "daemon/store/store.h"

/* Call it in the transaction that moves a member. */
bool sweeps_refresh(Store *store, int64_t sweep, GError **error);
