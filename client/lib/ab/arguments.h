/* Tells ab's refs from its paths and its command, and finds the workload in them. */
#pragma once

#include "client/lib/ab/ab.h"

/* Fills in all but the options. */
bool ab_read_arguments(Ab *ab, const Cli *cli, GError **error);
