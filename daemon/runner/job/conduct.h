/* What a case's calls turned out to do, which decides how they are timed. */
#pragma once

#include "daemon/stats/lumps.h"

typedef struct {
    bool surveyed;
    bool surveyed_briefly;    /* the search for slow calls was cut short, since the change seemed large */
    bool waits;               /* its time cannot be told from what other processes take */
    double read_ns;           /* of reading a result that may be lazy */
    double usual_ns, lump_ns; /* in the survey: a call that is not slow, and what slow ones add to the mean */
    Lumps by_clock;           /* in wall time, so with the machine's own among them */
    Lumps found;              /* those that are known to be the code's; zeros if there are none */
    char *changed_inputs;     /* a line for each that its first call changed; or NULL */
    bool gain_tried;
    char *gain_doubt; /* why its gain is not believed, or NULL */
} VariantConduct;

typedef struct {
    double span_ns;      /* the case's share of the time for looking for slow calls */
    bool by_totals;      /* a variant has rare slow calls, so rounds are long, and keep means */
    bool counts_reading; /* the variants differ in what reading the result takes */
    char *restored;      /* such lines, for the inputs that are put back before each call; or NULL */
} CaseConduct;
