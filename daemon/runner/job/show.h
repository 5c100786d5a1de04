/* Words for the values in a mismatch. */
#pragma once

#include "daemon/runner/job/value.h"

enum { SHOWN_BYTES = 120 };

/* A summary. NULL is a value that one side lacks. */
char *show_value(const Value *value);
char *show_element(const Value *array, size_t index);
/* The line of a text from `start` on, and the byte at `index`. */
char *show_line(const Value *text, size_t start);
char *show_byte(const Value *bytes, size_t index);
/* Appends [2][0] for an element, and ["a"], [3] or .a for a key. */
void show_index(GString *place, const Value *array, size_t index);
void show_key(GString *place, const Value *key);
