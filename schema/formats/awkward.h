/* What the readers of awkward-matrix's three harnesses share. */
#pragma once

#include "schema/formats/reader.h"

/* Sets the case's parity from the entry's `status`, and its detail from whatever says why. */
bool awkward_read_status(Reader *reader, ResultCase *self, const json_t *entry, GError **error);
/* Whether the case's status lets it have figures. */
bool awkward_is_timed(const ResultCase *self);
/* Reads the `median` and the `samples` of a CUDA harness's entry. */
bool awkward_read_times(Reader *reader, ResultCase *self, const json_t *entry, GError **error);
