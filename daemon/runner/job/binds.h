/* The folders that a job needs inside a container. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Takes a launcher's variables, and returns them with those by which Apptainer and Singularity take further
 * mounts. So they also reach one that a script starts, and no other launcher minds them. */
GStrv binds_add(const PlacedVariant *placed, GStrv settings);
