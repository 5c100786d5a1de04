/* The files in which the variants' checkouts differ. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Their paths, from the top of a checkout. `*is_whole` is false if git could not list a variant's files. */
GPtrArray *edits_list(const Attempt *attempt, bool *is_whole);
/* MATRIX_DIFF. */
char *edits_dir(const Attempt *attempt);
/* Fills that with a folder for each variant, which has its copies of the files. */
bool edits_lay_out(const Attempt *attempt, GError **error);
