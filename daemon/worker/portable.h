/* Every file of the workers and of their libraries is compiled with this first, so that they load in a
 * container whose glibc is as old as 2.17. Each line asks for the version of a function that such a glibc
 * has, where the linker would choose the latest. portable.c has the functions that it lacks, and
 * tests/e2e/launcher.bats finds what is missing from both. */
#pragma once

/* The first releases for this architecture that have them in their present form. */
#ifdef __x86_64__
#define FIRST_GLIBC "2.2.5"
#define FIRST_TIMERS "2.3.3"
#define FIRST_DLADDR1 "2.3.3"
#define FIRST_SCANF "2.7"
#else
#define FIRST_GLIBC "2.17"
#define FIRST_TIMERS "2.17"
#define FIRST_DLADDR1 "2.17"
#define FIRST_SCANF "2.17"
#endif

#define USE_OLDER(name, older, version) __asm__(".symver " #name ", " #older "@GLIBC_" version)
#define USE_VERSION(name, version) USE_OLDER(name, name, version)

/* By 2.34 these had moved into libc from libdl, libpthread and librt. */
USE_VERSION(dladdr, FIRST_GLIBC);
USE_VERSION(dladdr1, FIRST_DLADDR1);
USE_VERSION(dlclose, FIRST_GLIBC);
USE_VERSION(dlerror, FIRST_GLIBC);
USE_VERSION(dlopen, FIRST_GLIBC);
USE_VERSION(dlsym, FIRST_GLIBC);
USE_VERSION(dlvsym, FIRST_GLIBC);
USE_VERSION(pthread_key_create, FIRST_GLIBC);
USE_VERSION(pthread_once, FIRST_GLIBC);
USE_VERSION(pthread_setspecific, FIRST_GLIBC);
USE_VERSION(pthread_sigmask, FIRST_GLIBC);
USE_VERSION(timer_create, FIRST_TIMERS);
USE_VERSION(timer_delete, FIRST_TIMERS);
USE_VERSION(timer_settime, FIRST_TIMERS);

/* The headers give these new names: the first since 2.28, and the others since 2.38. */
USE_OLDER(fcntl64, fcntl, FIRST_GLIBC);
USE_OLDER(__isoc23_sscanf, __isoc99_sscanf, FIRST_SCANF);
USE_OLDER(__isoc23_strtol, strtol, FIRST_GLIBC);
USE_OLDER(__isoc23_strtoll, strtoll, FIRST_GLIBC);
USE_OLDER(__isoc23_strtoul, strtoul, FIRST_GLIBC);
USE_OLDER(__isoc23_strtoull, strtoull, FIRST_GLIBC);
