/* Compares two outcomes. */
#pragma once

#include "daemon/runner/job/difference.h"
#include "daemon/runner/job/outcome.h"
#include "daemon/runner/job/rule.h"

/* Every difference, in order, except that one which is not of floats ends the search of its label. */
GPtrArray *parity_differences(const ParityRule *rule, const Outcome *reference, const Outcome *other);
/* The same. It also sets `*unchecked` to why it would prove little if there were none, or to NULL. */
GPtrArray *parity_check(const ParityRule *rule, const Outcome *reference, const Outcome *other,
                        char **unchecked);

/* Those two, for files. */
GPtrArray *parity_differences_of_files(const ParityRule *rule, const char *reference_path,
                                       const char *other_path, GError **error);
GPtrArray *parity_check_files(const ParityRule *rule, const char *reference_path, const char *other_path,
                              char **unchecked, GError **error);
