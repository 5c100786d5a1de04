/* What the files of the spec reader share. */
#pragma once

#include "schema/spec/field.h"
#include "schema/spec/spec.h"
#include "schema/submission.h"

typedef struct {
    Spec *spec;
    const Submission *submission;
    const Node *root;
    Fields fields;   /* replaces the spec's variables */
    Fields verbatim; /* for commands and templates */
} SpecReader;

static inline const char *spec_keep(Spec *spec, const char *text)
{
    return g_string_chunk_insert_const(spec->strings, text);
}

const char *spec_keep_place(Spec *spec, const Node *node);
/* Requires a name that a shell variable can have, outside our own prefix. */
bool spec_check_variable_name(const Node *key, GError **error);

bool spec_read_variants(const SpecReader *reader, GError **error);
void spec_free_variant(void *variant);
/* The form with `run`. */
bool spec_read_harness(const SpecReader *reader, const Node *node, Workload *workload, GError **error);
/* Requires that the variants' workloads can take turns. */
bool spec_check_harnesses(const SpecReader *reader, const Node *variants, GError **error);
bool spec_read_axes(const SpecReader *reader, GError **error);
void spec_free_axis(void *axis);
bool spec_read_measure(const SpecReader *reader, GError **error);
bool spec_read_gate(const SpecReader *reader, GError **error);
/* Also gives the sweep's variables their values. */
bool spec_read_sweep(const SpecReader *reader, GError **error);
void spec_name_member(const SpecReader *reader);
bool spec_read_schedule(const SpecReader *reader, GError **error);
bool spec_read_executor(const SpecReader *reader, GError **error);
bool spec_read_compare(const SpecReader *reader, GError **error);
bool spec_check_last(const SpecReader *reader, GError **error);
bool spec_apply_past(const SpecReader *reader, GError **error);
bool spec_apply_pair(const SpecReader *reader, GError **error);
