/* An archive, on its whole way into a database and out again. */
#pragma once

#include "schema/util/base.h"

bool feed_archive(const GString *input, GError **error);
