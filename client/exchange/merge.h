/* Joins two versions of one of Ginkgo's result files. */
#pragma once

#include "schema/util/base.h"

/* The compact text of `newer`, with the problems, sections and operations that only `older` has. NULL if
 * there are none, or if it fails. */
char *merge_files(const char *newer, const char *older, GError **error);
