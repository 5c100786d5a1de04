/* What the kinds that run in the Python worker share. */
#pragma once

#include "daemon/runner/workloads/kind.h"

bool python_find_interpreter(PlacedVariant *placed, GError **error);
/* `loader` names the module of matrix_worker whose run() is given the argument. */
bool python_launch(const PlacedVariant *placed, const char *loader, const char *argument, Launch *launch,
                   GError **error);

#define PYTHON_TRAITS                                                                                        \
    .survives_errors = true, .has_lazy_results = true, .seeds_hashes = true, .uses_python = true,            \
    .disguises = 1, .prepare = python_find_interpreter
