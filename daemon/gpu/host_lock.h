/* The locks by which all daemons of a host, whoever runs them, take turns on a GPU.
 *
 * Each GPU has two. A contender takes the turnstile first and keeps it until it has the GPU's own lock, so
 * the daemon that has just finished a job cannot take the GPU straight back from one that was waiting. */
#pragma once

#include "schema/util/base.h"

/* Returns the locked descriptor, or -1 with the reason in `error`. `*turnstile` is -1 or a descriptor that an
 * earlier call left there: close it when the GPU is no longer wanted. `holder` is shown to others who wait.
 */
int host_lock_try(const char *uuid, const char *holder, int *turnstile, GError **error);
/* Who has the GPU, or NULL. */
char *host_lock_holder(const char *uuid);

/* The holder of a GPU's lock marks it before changing it, and clears the mark with NULL once it is restored.
 * So a mark that the next holder finds, whatever was killed, says that the GPU is unrestored. */
void host_lock_mark(const char *uuid, const char *mark);
/* NULL if there is none. */
char *host_lock_read_mark(const char *uuid);
