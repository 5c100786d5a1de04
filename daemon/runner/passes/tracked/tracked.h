/* Rounds for the cases that give a number of their own, such as asv's track_ and peakmem_, in place of a time
 * that we take. Nothing is warmed up, surveyed or profiled: a round asks each variant for its number. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/watch/watch.h"

/* Judges those that verifying found sound, and journals each as it ends. */
bool tracked_pass(Measurement *measurement, Watch *watch, GError **error);
