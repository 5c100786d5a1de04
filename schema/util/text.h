/* Matching, suggesting, parsing and formatting short strings. */
#pragma once

#include "schema/util/base.h"

/* Glob matching in which only * and ? are special. */
bool text_matches(const char *glob, const char *text);
/* Whether the regular expression is found in it. The text need not be UTF-8. */
bool text_has_pattern(const char *pattern, const char *text);
/* The choice that `word` most probably misspells, or NULL. `choices` ends with NULL. */
const char *text_nearest(const char *word, const char *const *choices);
/* `unknown NOUN "word": did you mean "other"?`, or the list of choices if none is near. */
char *text_unknown(const char *noun, const char *word, const char *const *choices);
/* The position of `word` in `choices`, or -1. */
int text_index(const char *word, const char *const *choices);
/* Sorts an array of strings. */
void text_sort(GPtrArray *strings);

/* Letters, digits and _, not starting with a digit: a name that a shell variable can have. */
bool text_is_identifier(const char *text);
/* Whether printing the text as an integer gives the text again. */
bool text_is_integer(const char *text);
/* A full git object name, SHA-1 or SHA-256. */
bool text_is_object_name(const char *text);
/* A finite number, in any locale. */
bool text_to_number(const char *text, double *value);
/* "250ms", "90s", "1h30m", "7d"; a bare number is seconds. */
bool text_to_duration(const char *text, int64_t *duration_ns);

/* "512", "64K", "1.5GiB"; each unit is 1024 of the one before. */
bool text_to_size(const char *text, int64_t *size_bytes);
/* Three significant digits and a unit: "1.82 µs". */
char *text_duration(double duration_ns);
/* A value in "ns", "bytes" or any other unit; NULL for NaN. */
char *text_quantity(double value, const char *unit);
/* ISO 8601 in UTC. */
char *text_time(int64_t unix_seconds);
/* Valid UTF-8 with control characters spelled out, so that it is safe on a terminal. */
char *text_printable(const char *text, bool keep_lines);
/* How a process ended: "exited with status 2", "was killed by SIGSEGV (Segmentation fault)". */
char *text_wait_status(int status);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
