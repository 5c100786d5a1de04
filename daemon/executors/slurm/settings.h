/* A Slurm executor's settings, and its work folder. */
#pragma once

#include "daemon/config.h"
#include "schema/spec/field.h"

#define SLURM_POLL_NS (30 * SECOND_NS)

#define SLURM_SETTINGS(X)                                                                                    \
    X(TEXTS, options) /* all that sbatch is given */                                                         \
    X(INT, poll_ns)   /* the longest wait between two listings */
DECLARE_RECORD(SlurmSettings, slurm_settings, SLURM_SETTINGS)

bool slurm_configure(Executor *executor, const Fields *fields, const Node *map, GError **error);
bool slurm_place(const Executor *executor, const char *dir, GError **error);
