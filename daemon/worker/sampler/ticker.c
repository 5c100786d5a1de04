/* A thread is sampled by a signal from a timer of its own. That timer runs on the wall clock, since those of
 * CPU time advance only with the scheduler's tick, a few hundred times a second.
 *
 * It is set anew after each sample, for a random time around the period. So it keeps no step with the code,
 * the sampler's own time is in no sample, and a thread that is kept from its CPU gets one late sample and not
 * many.
 *
 * A thread that is found waiting is charged only if it leads, and only for the time that no other thread
 * accounts for: otherwise a worker's time would count again in the thread that joins it. */
#include "daemon/worker/sampler/ticker.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "daemon/worker/sampler/stack.h"
#include "daemon/worker/sampler/writer.h"

/* A program that resets its handlers ignores this one, and few have a use for it. */
#define TICK_SIGNAL SIGURG

enum { SECOND_NS = 1000000000, LONGEST_FAULT_NS = 500000 };
/* A waiting thread is looked at ever less often: after this part of the time that it has waited. It dozes
 * only once that is as coarse as a timer of CPU time, or a pool's threads would begin each turn unsampled. */
enum { WAIT_PARTS = 40, SCHEDULER_TICK_NS = 4000000 };

typedef enum {
    UNSAMPLED,
    TICKING,
    RESTING, /* it makes the calls, and waits to be told to: no timer is set */
    DOZING,  /* it has long been waiting, so the timer of its CPU time is set in place of the other */
} State;

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    volatile State state;
    bool leads, makes_calls, has_cpu_timer;
    timer_t wall_timer, cpu_timer;
    uint64_t random;
    int64_t interval_ns;     /* that the timer was set for */
    int64_t wall_ns, cpu_ns; /* when it was */
    int64_t waited_ns;       /* since it was last found running */
    int64_t accounted_ns;    /* the log's, when this thread last looked */
    int64_t covered_ns;      /* what others accounted for, beyond this thread's waits so far */
} self;

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t random_below(int64_t bound)
{
    self.random = self.random * 6364136223846793005 + 1442695040888963407;
    return (int64_t)(self.random >> 33) % bound;
}

static bool create_timer(clockid_t clock, timer_t *timer)
{
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL };
    event._sigev_un._tid = gettid();
    return timer_create(clock, &event, timer) == 0;
}

/* Returns what was left of it. */
static int64_t set_timer(timer_t timer, int64_t interval_ns)
{
    struct itimerspec wanted = { .it_value = { interval_ns / SECOND_NS, interval_ns % SECOND_NS } },
                      left = { 0 };
    timer_settime(timer, 0, &wanted, &left);
    return left.it_value.tv_sec * SECOND_NS + left.it_value.tv_nsec;
}

static void tick_in(int64_t interval_ns)
{
    self.interval_ns = interval_ns;
    self.wall_ns = now_ns(CLOCK_MONOTONIC);
    self.cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    self.accounted_ns = sample_log->accounted_ns;
    self.state = TICKING;
    set_timer(self.wall_timer, interval_ns);
}

static void doze(void)
{
    self.has_cpu_timer = self.has_cpu_timer || create_timer(CLOCK_THREAD_CPUTIME_ID, &self.cpu_timer);
    self.cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    self.state = DOZING;
    if (self.has_cpu_timer)
        set_timer(self.cpu_timer, sample_log->period_ns);
}

static void charge(Moment moment, int64_t weight_ns)
{
    if (!sample_log->calling || weight_ns <= 0)
        return;
    moment.on_caller = self.makes_calls;
    stack_log(moment, weight_ns);
    /* One who waits for this thread also waits while it is sampled, or kept from its CPU. */
    bool ran_on = !moment.waiting && self.state == TICKING && !self.waited_ns;
    sample_log->accounted_ns += ran_on ? now_ns(CLOCK_MONOTONIC) - self.wall_ns : weight_ns;
}

/* The others' samples come in steps, so a little of what they cover is carried to the next wait. */
static void charge_wait(Moment moment, int64_t wait_ns)
{
    if (!self.leads)
        return;
    self.covered_ns += sample_log->accounted_ns - self.accounted_ns;
    int64_t covered_ns = least(self.covered_ns, wait_ns);
    self.covered_ns = least(self.covered_ns - covered_ns, 4 * (int64_t)sample_log->period_ns);
    moment.waiting = true;
    charge(moment, wait_ns - covered_ns);
}

typedef struct {
    uint64_t address;
    bool after_call; /* of the kernel's, which holds a signal back until it returns */
    bool waiting;    /* in one that the signal broke into: it is to start again, or has failed */
} Interruption;

static Interruption find_interruption(const ucontext_t *context)
{
#if defined(__x86_64__)
    static const unsigned char call[] = { 0x0f, 0x05 };
    uint64_t address = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    int64_t result = context->uc_mcontext.gregs[REG_RAX];
#elif defined(__aarch64__)
    static const unsigned char call[] = { 0x01, 0x00, 0x00, 0xd4 };
    uint64_t address = context->uc_mcontext.pc;
    int64_t result = (int64_t)context->uc_mcontext.regs[0];
#else
#error "the sampler does not know this architecture's system calls"
#endif
    enum { PAGE_BYTES = 4096 }; /* the pages next to the instruction's may not be there */
    const unsigned char *code = (const unsigned char *)address; // NOLINT(performance-no-int-to-ptr)
    size_t offset = address % PAGE_BYTES;
    bool after_call = offset >= sizeof call && memcmp(code - sizeof call, call, sizeof call) == 0;
    bool at_call = offset + sizeof call <= PAGE_BYTES && memcmp(code, call, sizeof call) == 0;
    return (Interruption){ address, after_call, at_call || (after_call && result == -EINTR) };
}

/* A sample stands for the period, and for as long as the kernel kept it waiting. Outside a system call that
 * is a page fault, or time that a hypervisor took. */
static int64_t running_weight_ns(Interruption interruption)
{
    int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID), used_ns = cpu_ns - self.cpu_ns;
    int64_t period_ns = sample_log->period_ns, late_ns = used_ns - self.interval_ns;
    if (self.leads) {
        sample_log->stamps[getpid() % CPU_STAMPS].pid = getpid();
        sample_log->stamps[getpid() % CPU_STAMPS].cpu_ns = cpu_ns;
    }
    if (self.state == DOZING)
        return used_ns;
    if (self.interval_ns > 2 * period_ns)
        return used_ns > period_ns ? used_ns : period_ns;
    if (late_ns < period_ns)
        return period_ns;
    return period_ns + (interruption.after_call ? late_ns : least(late_ns, LONGEST_FAULT_NS));
}

static void tick(Interruption interruption)
{
    Moment moment = { .resumes_at = interruption.address };
    int64_t period_ns = sample_log->period_ns;
    if (interruption.waiting && self.state == TICKING) {
        charge_wait(moment, self.interval_ns > 2 * period_ns ? self.interval_ns : period_ns);
        self.waited_ns += self.interval_ns;
    } else {
        charge(moment, running_weight_ns(interruption));
        self.waited_ns = 0;
    }
    if (self.waited_ns && self.makes_calls && !sample_log->calling)
        self.state = RESTING;
    else if (self.waited_ns < WAIT_PARTS * period_ns)
        tick_in(period_ns / 2 + random_below(period_ns));
    else if (self.leads || self.waited_ns / WAIT_PARTS < SCHEDULER_TICK_NS)
        tick_in(self.waited_ns / WAIT_PARTS);
    else
        doze();
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    if (info->si_code == SI_TIMER && (self.state == TICKING || self.state == DOZING))
        tick(find_interruption(context));
    errno = saved;
}

void ticker_install(void)
{
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART };
    /* The program's handlers may wait, or jump away, which they must not do in the middle of a sample. */
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigaction(TICK_SIGNAL, &action, NULL);
}

void ticker_start(bool leads)
{
    memset(&self, 0, sizeof self);
    self.leads = leads;
    int64_t started_ns = now_ns(CLOCK_MONOTONIC);
    self.random = (uint64_t)started_ns;
    if (!stack_open_thread() || !create_timer(CLOCK_MONOTONIC, &self.wall_timer))
        return;
    /* That takes long, and is not to be charged to a thread that waits for this one. */
    sample_log->accounted_ns += now_ns(CLOCK_MONOTONIC) - started_ns;
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
    tick_in(1 + random_below(sample_log->period_ns));
}

void ticker_stop(void)
{
    if (self.state == UNSAMPLED)
        return;
    self.state = UNSAMPLED;
    timer_delete(self.wall_timer);
    if (self.has_cpu_timer)
        timer_delete(self.cpu_timer);
}

void ticker_attend(void)
{
    if (!self.makes_calls) {
        ticker_stop();
        ticker_start(true);
        self.makes_calls = true;
    }
    if (self.state != RESTING)
        return;
    self.waited_ns = 0;
    tick_in(1 + random_below(sample_log->period_ns));
}

Pause ticker_pause(void)
{
    if (self.state != TICKING)
        return (Pause){ 0 };
    self.state = RESTING;
    int64_t left_ns = set_timer(self.wall_timer, 0);
    self.accounted_ns = sample_log->accounted_ns;
    return (Pause){ true, now_ns(CLOCK_MONOTONIC), left_ns };
}

/* It takes the sample that the timer would have, if that would have run out. */
void ticker_resume(Pause pause, const void *function, const void *returns_to)
{
    if (!pause.paused)
        return;
    int saved = errno;
    int64_t period_ns = sample_log->period_ns;
    int64_t left_ns = least(pause.left_ns, 2 * period_ns) - (now_ns(CLOCK_MONOTONIC) - pause.since_ns);
    if (left_ns <= 0) {
        Moment moment = { .resumes_at = (uintptr_t)returns_to, .callee = (uintptr_t)function };
        charge_wait(moment, (1 - left_ns / period_ns) * period_ns);
        left_ns = period_ns + left_ns % period_ns;
    }
    self.waited_ns = 0;
    tick_in(left_ns);
    errno = saved;
}
