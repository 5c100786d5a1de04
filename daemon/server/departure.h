/* Writes jobs as an archive's entries, a piece at a time: their rows, and then their files, masked. It
 * blocks, so use it in errands. */
#pragma once

#include "daemon/config.h"

typedef struct Departure Departure;

/* `jobs` has the int64_t ids of the entries' first jobs, and is taken. */
Departure *departure_new(const Config *config, GArray *jobs);
/* The errands' lane that the next piece must be made in, or NULL for any. */
const char *departure_lane(const Departure *departure);
/* Appends whole lines. */
bool departure_write(Departure *departure, GString *text, GError **error);
bool departure_has_ended(const Departure *departure);
void departure_free(Departure *departure);
