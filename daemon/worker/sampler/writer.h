/* A sampled process's end of the log. All but writer_open() are safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "daemon/worker/sampler/log.h"

/* NULL in a process that is not sampled. */
extern SampleLog *sample_log;

void writer_open(void);
/* Whether this process is a worker, and not one that a worker started. */
bool writer_is_worker(const SampleLog *log);
/* Room for an entry, filled with zeros; NULL if the log is full. */
void *writer_reserve(size_t size_bytes);
void writer_finish(EntryHead *head, EntryType type);
/* A number that changes whenever what this process has said of its maps and codes is no longer known: when
 * the log is emptied, and in a child. */
uint64_t writer_era(void);
