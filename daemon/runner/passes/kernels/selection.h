/* Which pieces of two builds are read. Those that are the same byte for byte need not be. */
#pragma once

#include "daemon/runner/passes/kernels/couples.h"
#include "daemon/runner/passes/kernels/pieces.h"

typedef struct {
    GPtrArray *pieces[2]; /* all have been read. One that both builds have is in both, as the baseline's. */
    bool partial;         /* some that differ have not */
    bool skipped;         /* some that are the same have not */
} Selection;

/* Appends a note on what it leaves out. Unless `thorough`, that includes files that would take too long. */
Selection selection_make(const BuildCode *baseline, const BuildCode *own, bool thorough, GStringChunk *names,
                         GPtrArray *notes);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)
