/* Reads the config's `executors`. */
#pragma once

#include "daemon/config.h"
#include "schema/spec/field.h"

bool executors_read(Config *config, const Fields *fields, const Node *map, GError **error);
