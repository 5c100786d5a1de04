/* The spec that ab submits. */
#pragma once

#include "client/lib/ab/ab.h"

char *ab_write_spec(const Ab *ab, GError **error);
