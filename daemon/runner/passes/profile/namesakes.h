/* Several sites may count as one function: static ones of one name, overloads, lambdas, or methods of two
 * classes. */
#pragma once

#include "daemon/runner/passes/profile/places.h"

typedef struct {
    const Site *site;
    guint function; /* its id */
    double ns;      /* of the stacks on which it is the innermost of its namesakes */
} SiteUse;

/* Of one function's uses, which it sorts and thins, chooses the sites whose time changed most. */
void namesakes_choose(GPtrArray *const uses[PAIR], const Places *places, const Site *chosen[PAIR]);
