/* Keeps caches and logs within the config's `max_size`, between jobs. */
#pragma once

#include <uv.h>

#include "daemon/config.h"

typedef struct Gc Gc;

/* `wake` is called when it could begin, and when it may no longer be in the way. */
Gc *gc_new(uv_loop_t *loop, const Config *config, void (*wake)(void *data), void *data);
/* It frees itself, and calls `wake` no more. */
void gc_close(Gc *gc);

/* Notes that a job has added to them. */
void gc_note_growth(Gc *gc);
/* To be called while nothing is being measured. It collects, if that is due. */
void gc_take_turn(Gc *gc);
/* Whether it is collecting, when nothing should start. Waiting for a shared file system does not count. */
bool gc_is_in_the_way(const Gc *gc);
/* What its latest run left, or NO_INT if there has been none. */
int64_t gc_kept_bytes(const Gc *gc);
