#include "schema/util/demangle.h"

#include "schema/util/base.h"

/* libstdc++'s, which declares it only for C++. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

char *demangle(const char *symbol)
{
    char *name = g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    return name ? name : g_strdup(symbol);
}
