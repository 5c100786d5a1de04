/* Ends the processes that a job left because its supervisors were killed too. They are known by a tag in
 * their environment, or by their session. */
#pragma once

#include "daemon/executors/lifecycle.h"

typedef struct Strays Strays;

/* The value of JOB_TAG_VARIABLE for the processes of an attempt at a job. For job 0, how those of all this
 * daemon's jobs start. */
char *strays_tag(const Config *config, int64_t job, int64_t attempt);

/* `session` may be 0. The queue is woken once none is left, which may be never. */
Strays *strays_end(const QueueContext *context, int64_t job, int64_t attempt, pid_t session);
/* True for NULL. */
bool strays_are_gone(const Strays *strays);
void strays_free(Strays *strays);
