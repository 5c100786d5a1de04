/* Patterns in timings that a single number would hide. Each takes logarithms, in the order measured. */
#pragma once

#include <stddef.h>

/* If the values fall into two well-separated groups, each with a fair share, the ratio between them; else 0.
 */
double shape_two_humps(const double *logs, size_t count);
/* If the values climb or fall steadily and far, the ratio of the last third to the first; else 0. */
double shape_drift(const double *logs, size_t count);
/* If the values are consistently far from 0, their typical ratio; else 0. */
double shape_offset(const double *logs, size_t count);
