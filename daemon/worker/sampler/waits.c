/* Stands in front of the functions that fail with EINTR when a signal arrives, whatever SA_RESTART says: see
 * signal(7). Sampling would cut their waits short. Those that wait for a child or a thread are here too,
 * since timing a long wait is cheaper than sampling it. */
#undef _FORTIFY_SOURCE /* which defines some of them in the headers */

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "daemon/worker/sampler/ticker.h"

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
#define WAIT(Result, name, parameters, ...)                                                                  \
    __attribute__((visibility("default"))) Result name parameters                                            \
    {                                                                                                        \
        static __typeof__(name) *real;                                                                       \
        if (!real)                                                                                           \
            real = dlsym(RTLD_NEXT, #name);                                                                  \
        Pause interval = ticker_pause();                                                                     \
        Result result = real(__VA_ARGS__);                                                                   \
        ticker_resume(interval, real, __builtin_return_address(0));                                          \
        return result;                                                                                       \
    }

typedef const struct timespec *Time;
typedef const sigset_t *Mask;

int __poll_chk(struct pollfd *fds, nfds_t count, int limit, size_t size);

// clang-format off
WAIT(unsigned, sleep, (unsigned seconds), seconds)
WAIT(int, usleep, (useconds_t microseconds), microseconds)
WAIT(int, nanosleep, (Time time, struct timespec *left), time, left)
WAIT(int, thrd_sleep, (Time time, struct timespec *left), time, left)
WAIT(int, clock_nanosleep, (clockid_t clock, int flags, Time time, struct timespec *left), clock, flags, time, left)
WAIT(int, poll, (struct pollfd *fds, nfds_t count, int limit), fds, count, limit)
WAIT(int, __poll_chk, (struct pollfd *fds, nfds_t count, int limit, size_t size), fds, count, limit, size)
WAIT(int, ppoll, (struct pollfd *fds, nfds_t count, Time limit, Mask mask), fds, count, limit, mask)
WAIT(int, select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit), count, in, out, odd, limit)
WAIT(int, pselect, (int count, fd_set *in, fd_set *out, fd_set *odd, Time limit, Mask mask), count, in, out, odd, limit, mask)
WAIT(int, epoll_wait, (int fd, struct epoll_event *events, int count, int limit), fd, events, count, limit)
WAIT(int, epoll_pwait, (int fd, struct epoll_event *events, int count, int limit, Mask mask), fd, events, count, limit, mask)
WAIT(int, sem_timedwait, (sem_t *semaphore, Time limit), semaphore, limit)
WAIT(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, Time limit), semaphore, clock, limit)
WAIT(int, sigtimedwait, (Mask mask, siginfo_t *info, Time limit), mask, info, limit)
WAIT(int, sigwaitinfo, (Mask mask, siginfo_t *info), mask, info)
WAIT(int, sigsuspend, (Mask mask), mask)
WAIT(int, pause, (void))
WAIT(pid_t, waitpid, (pid_t pid, int *status, int options), pid, status, options)
WAIT(pid_t, wait3, (int *status, int options, struct rusage *usage), status, options, usage)
WAIT(pid_t, wait4, (pid_t pid, int *status, int options, struct rusage *usage), pid, status, options, usage)
WAIT(int, pthread_join, (pthread_t thread, void **value), thread, value)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
