/* The digests that say which series a case's values join, and whether its workload was edited within that. */
#pragma once

#include "schema/util/base.h"

/* Of a variant. */
typedef struct {
    char *whole;     /* stands for all of its workload */
    char *rest;      /* of a Python one, for the part that its worker does not read */
    char *line;      /* of a command, which is its cases' own code; otherwise NULL */
    char *variables; /* for those of the spec's that it may read, or NULL */
} WorkloadDigests;

/* Of a case, as a Python worker gives them. Both are NULL where its code cannot be told from the others'. */
typedef struct {
    char *used;     /* stands for the code that it uses */
    char *possible; /* and for all that it may use */
} CodeDigests;

/* `data` is the digest of the job's data sets, or NULL. */
char *identity_series(const CodeDigests *code, const WorkloadDigests *workload, const char *data);
char *identity_edition(const CodeDigests *code, const WorkloadDigests *workload, const char *data);
/* One digest for both. Without a second, it is the first. */
char *identity_join(const char *digest, const char *further);
