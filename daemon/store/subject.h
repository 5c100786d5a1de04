/* What a measurement is of. */
#pragma once

#include <stdint.h>

/* One case on one variant of a job. */
typedef struct {
    int64_t job, case_position, ordinal;
    const char *name, *case_name, *variant, *device, *method;
    const char *workload; /* the digest that names its series */
    const char *edition;  /* see schema/series.h; or NULL */
    const char *whole;    /* the digest of the variant's whole workload, which named series before editions */
    const char *heir;     /* without an edition: the name that its series has now on its own host; or NULL */
} Subject;
