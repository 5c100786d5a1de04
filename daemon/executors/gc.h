/* Keeps caches and logs within the config's `max_size`, between jobs. */
#pragma once

#include <uv.h>

#include "daemon/config.h"

typedef struct Janitor Janitor;

/* `wake` is called when a collection has ended, or when one could begin. */
Janitor *janitor_new(uv_loop_t *loop, const Config *config, void (*wake)(void *data), void *data);
/* It frees itself, and calls `wake` no more. */
void janitor_close(Janitor *janitor);

/* Notes that a job has added to them. */
void janitor_note_growth(Janitor *janitor);
/* To be called while nothing is being measured. Returns whether it is collecting, when nothing should start.
 */
bool janitor_take_turn(Janitor *janitor);
