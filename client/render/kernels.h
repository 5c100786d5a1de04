/* How the CUDA code in a job's builds differs, in words. */
#pragma once

#include "client/render/table.h"
#include "schema/report.h"

/* "2 of 40 kernels changed", or that the code is identical. */
char *kernels_summary(const DeviceCode *code);
/* The variant's kernels that differ, worst gate first. The array borrows them. */
GPtrArray *kernels_changed(const Report *report, const char *variant);
/* Of the first `limit`. */
Table *kernels_table(const GPtrArray *kernels, size_t limit);

typedef struct {
    const char *title;
    char *text; /* "31 → 32", or one figure if there is no other; NULL if neither is known */
    bool differs;
} KernelFigure;

/* Its registers, stack and so on, always in the same order. */
GArray *kernels_figures(const KernelChange *kernel);
/* "changed", "added" or "removed", and what the gate made of that. */
char *kernels_result(const KernelChange *kernel);
