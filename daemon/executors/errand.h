/* Blocking work, done off the loop. A shared file system can stall for hours, and keeps each thread that
 * touches it. So errands go in lanes, each with a few threads of its own, and a stall holds up only its lane.
 * Whatever touches the folder of an executor's job goes in the lane that has that executor's name. */
#pragma once

#include <uv.h>

#include "schema/util/base.h"

#define LANE_REQUESTS "local requests"
#define LANE_GC "local gc"

typedef struct Errand Errand;
typedef void ErrandStep(void *data);

/* Calls `run` in a thread, and then `done` on the loop. `lane` is NULL for the jobs of this host. Until
 * `done` is called, `*slot` is the errand; then it is NULL. `slot` and `done` may be NULL. */
void errand_start(Errand **slot, uv_loop_t *loop, const char *lane, ErrandStep *run, ErrandStep *done,
                  void *data);
/* Frees `data` as soon as no thread can be using it, in place of `done`. For a NULL errand that is now. */
void errand_abandon(Errand *errand, ErrandStep *free_data, void *data);
/* For an errand that goes between this host's folders and shared ones: call it before each step. */
void errand_note_step(bool is_shared);
/* Whether it waits for a shared file system. Work on this host never stalls, however long it takes, and nor
 * does NULL. */
bool errand_is_stalled(const Errand *errand);

bool errands_are_pending(void);
bool errands_have_stalled(void);

/* For uv_close(), where the handle is the first member of all that there is to free. */
static inline void free_with_handle(uv_handle_t *handle)
{
    g_free(handle);
}
