/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "schema/util/base.h"

#undef fail /* cmocka has its own */

#include <cmocka.h>
#include <math.h>

#define assert_near(actual, expected, tolerance)                                                             \
    do {                                                                                                     \
        if (!(fabs((actual) - (expected)) <= (tolerance)))                                                   \
            fail_msg("%s is %.12g, not %.12g", #actual, (double)(actual), (double)(expected));               \
    } while (0)

/* Takes `actual`. */
static inline void assert_text(char *actual, const char *expected)
{
    if (!streq(actual, expected))
        fail_msg("got \"%s\", expected \"%s\"", actual ? actual : "(null)", expected ? expected : "(null)");
    g_free(actual);
}
