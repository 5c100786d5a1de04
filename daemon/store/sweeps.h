/* A sweep is a job whose state and gate follow from those of its members. */
#pragma once

#include "daemon/store/store.h"

/* The ids of its members, in order. */
GArray *sweeps_member_ids(Store *store, int64_t sweep, GError **error);
/* Call it in the transaction that moves a member. */
bool sweeps_refresh(Store *store, int64_t sweep, GError **error);
