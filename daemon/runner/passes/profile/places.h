/* Where a pair of variants keep their code: whose it is, what to call a file, and which file of the other
 * variant stands for it. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/passes/profile/site.h"

/* The positions of the two in arrays of pairs. */
enum { BEFORE, AFTER, PAIR };

/* Time is charged to the code of the highest rank on its stack. */
typedef enum {
    RANK_RUNTIME,   /* the C library, the interpreter, their standard libraries, and labels */
    RANK_INSTALLED, /* the system's other libraries, and packages that both variants have alike */
    RANK_OWN,
} Rank;

bool places_is_runtime(const char *library);
bool places_is_interpreter(const char *library);

typedef struct Places Places;

Places *places_new(const PlacedVariant *baseline, const PlacedVariant *placed);
void places_free(Places *places);

/* Takes note that two files stand for each other, and so do their folders. Either may be NULL. */
void places_learn(Places *places, const char *before, const char *after);
/* The other variant's file, which may not exist; NULL if nothing says where it would be. */
char *places_twin(const Places *places, int variant, const char *path);
/* The part of the path within its checkout, its build or its folder of packages; else all of it. */
const char *places_shorten(const Places *places, int variant, const char *path);
/* Where a file with a relative path is. */
char *places_locate(const Places *places, int variant, const char *path);
Rank places_rank(Places *places, int variant, const Site *site);
