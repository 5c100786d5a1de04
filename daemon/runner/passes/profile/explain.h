/* From a case's samples to what its rows say. */
#pragma once

#include "daemon/runner/passes/profile/places.h"
#include "daemon/runner/passes/profile/subject.h"

/* Sets the causes and the profile of each of its results, in place of any from fewer rounds. `places` are by
 * variant. Returns whether more rounds are worth having. */
bool explain_subject(const Subject *subject, Places *const *places);
/* Keeps each variant's folded stacks among the job's artifacts. */
void explain_save_stacks(const Subject *subject);
