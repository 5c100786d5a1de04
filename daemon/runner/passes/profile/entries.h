/* Turns the entries of a sampler's log into stacks of sites. The workload's own processes can write there, so
 * nothing in it is trusted. */
#pragma once

#include "daemon/runner/passes/profile/samples.h"
#include "daemon/runner/process/view.h"

typedef struct {
    GHashTable *symbols; /* by path; it gains the files that it lacks */
    int64_t worker;      /* its process, as it knows itself */
    const char *library; /* what a private copy of the workload stands for; or NULL */
    StackSamples *samples;
    guint round;
    const View *view;     /* the worker's; if that is not NULL, */
    pid_t outer_pid;      /* this is our id for it, */
    const char *copy_dir; /* and this folder takes copies of its private files */
} EntryReader;

/* A table for `symbols`, which every reader may share. */
GHashTable *entries_symbols_new(void);
/* `entries` is aligned as uint64_t is. */
void entries_read(const EntryReader *reader, const void *entries, size_t size_bytes);
