/* One variant of a stored job, as one side of a comparison. */
#pragma once

#include "daemon/store/store.h"
#include "schema/words.h"

typedef struct {
    Store *store;
    const json_t *head;    /* of the job's report */
    const json_t *variant; /* in `head` */
    const char *metric;    /* that is compared */
    const char *member;    /* under which the job's entries have its figures */
} View;

/* The variants that have entries of their own, as a set. */
json_t *view_gated_variants(Store *store, const json_t *head, GError **error);
/* A NULL `metric` is the job's own. The view borrows its arguments. */
bool view_init(View *view, Store *store, const json_t *head, const char *name, const char *metric,
               GError **error);

typedef void CaseVisitor(void *data, const char *name, int64_t position);
/* Visits its cases, in order. */
bool view_list(const View *view, CaseVisitor *visit, void *data, GError **error);
/* The report's entry that has its figures for a case that view_list() gave. */
json_t *view_load_entry(const View *view, int64_t position, bool with_samples, GError **error);

/* A NULL `entry` is a case that it lacks. */
Parity view_parity(const View *view, const json_t *entry);
/* The spread from process to process if there were several, or else what the tool says of its own samples. */
double view_noise(const View *view, const json_t *entry);
