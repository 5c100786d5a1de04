/* The shape of Ginkgo's files, for their reader and their writer. A file is a list of problems. Each has
 * sections, such as "spmv", which map the name of an operation to its record. */
#pragma once

#include "schema/spec/cases.h"

typedef struct {
    const char *key, *benchmark, *axis;
} GinkgoSection;
/* Ends with a NULL key. */
extern const GinkgoSection ginkgo_sections[];

/* The case of one operation on a problem. With a NULL `operation`, that of the problem as a whole. */
Case *ginkgo_case(const json_t *problem, const char *benchmark, const char *axis, const char *operation);
/* The object whose "time" is the record's main time. */
json_t *ginkgo_timed_part(json_t *record);
/* The nanoseconds in a file's unit of time, which it does not record. */
double ginkgo_infer_unit_ns(const json_t *root);
