/* A variant's `launcher`. */
#pragma once

#include "schema/spec/parts.h"

/* `node` may be NULL. It and an empty text leave `*launcher` alone. */
bool spec_read_launcher(const SpecReader *reader, const Node *node, GStrv *launcher, GError **error);
/* Its words on one line; NULL if it has none. */
char *spec_describe_launcher(const Variant *variant);
bool variants_share_launcher(const Variant *first, const Variant *second);
