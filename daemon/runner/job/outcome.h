/* Outcomes: everything that one call of a case left behind, as a worker wrote it to a file.
 *
 * A value is a header line, then its content:
 *
 *   none                       nothing
 *   text SIZE, bytes SIZE      SIZE bytes
 *   integer SIZE               the same, in hexadecimal, for one that is too large for an array
 *   array TYPE DIM...          the elements, row by row, in the host's byte order; no DIM is a scalar
 *   array TYPE:NAME DIM...     the same, for elements of the type NAME that were converted to TYPE
 *   sparse DIM...              ascending places, counted row by row, and the elements there
 *   list COUNT                 COUNT values
 *   map COUNT                  COUNT pairs of a text and a value
 *   object                     a text that names its kind, a map of facts such as labels, and its content
 *   labelled                   the same, for one that equals its bare content, as a named tuple does
 *   converted                  the same, for one that may or may not: its facts are what the content lacks
 *
 * Three more kinds are lists whose items are stored by column. A column is any list, or an array's rows.
 *
 *   lists                      an array of their lengths, and a column of all their items, or a text or bytes
 *   choices                    an array of bytes, and a list of columns: each byte takes the next item of the
 *                              column that it numbers, or none from a `none`
 *   records COUNT              a map or a list of columns, of which each record has one item
 *
 * In a map, a key that is not text is spelled in angle brackets, as <3>. So is an attribute, as <.name>, or
 * as <?name> if it is not known to matter, or as <~name> if it matters only where both variants have it.
 *
 * A file is one map, whose keys are the labels that a mismatch names. Under the label <inputs> there may
 * be a map from each input's digest to a text that describes it if the call changed it, or else to none. */
#pragma once

#include "daemon/runner/job/value.h"

typedef struct Outcome Outcome;

Outcome *outcome_load(const char *path, GError **error);
Outcome *outcome_parse(GBytes *bytes, GError **error);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)
const Value *outcome_root(const Outcome *outcome);
