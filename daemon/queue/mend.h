/* Jobs run as the daemon's user, so a careless `rm` can take the database. The daemon still has its files
 * open, and writes it anew from them. */
#pragma once

#include <uv.h>

#include "daemon/config.h"
#include "daemon/store/store.h"

typedef struct Mend Mend;

/* It watches the state folder, and mends soon after anything in it is deleted. */
Mend *mend_new(uv_loop_t *loop, Store *store, const Config *config);
/* Mends a last time. */
void mend_free(Mend *mend);

/* Mends now, and logs what it did. This is cheap when all is well. */
void mend_state(Mend *mend);
