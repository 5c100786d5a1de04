/* Reads a record from JSON text without holding a tree of all of it, which for a long report is several times
 * the size of its records. */
#pragma once

#include "schema/record.h"

/* `text` is an object. Returns its `member` as a record, and adds its other members to `others`, even if that
 * one is not valid. */
void *decode_member(const char *text, const char *member, const RecordType *type, json_t *others,
                    GError **error);
