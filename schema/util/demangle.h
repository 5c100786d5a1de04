/* The names that compilers give to functions, as people write them. */
#pragma once

/* A copy of the symbol, if it is not a C++ one. */
char *demangle(const char *symbol);
