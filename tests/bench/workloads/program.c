/* The command workloads. The case, KIND:SIZE:PLANT, is in the environment, as is whether it is planted. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { SLOW_PERIOD = 5, WRONG_PERIOD = 20 };
static const double steps_per_run = 4e6, sleep_us_per_run = 12e3;
/* One such run in five adds a quarter to the total, and a little more for what starting the process takes. */
static const double slow_factor = 2.4;

static bool one_in(unsigned period)
{
    uint32_t draw;
    return getrandom(&draw, sizeof draw, 0) > 0 && draw % period == 0;
}

static void compute(double runs)
{
    uint64_t state = 1;
    for (uint64_t left = (uint64_t)(runs * steps_per_run); left; left--) {
        state = (state ^ state >> 29) * 6364136223846793005U + 1;
        __asm__ __volatile__("" : "+r"(state));
    }
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

int main(void)
{
    const char *name = getenv("case"), *side = getenv("PLANTED");
    if (!name || !side || !strchr(name, ':'))
        return 2;
    const char *plant = *side == '1' ? strrchr(name, ':') + 1 : "0";
    double factor = strtod(plant, NULL), runs = factor ? 1 / factor : 1;
    if (strcmp(plant, "one_in_5") == 0 && one_in(SLOW_PERIOD))
        runs = slow_factor;
    if (starts_with(name, "in_output") && access("result", F_OK) < 0)
        runs = 1;
    if (starts_with(name, "sleep"))
        usleep((useconds_t)(runs * sleep_us_per_run));
    else
        compute(runs);
    FILE *result = fopen("result", "w");
    bool wrong = *side == '1' && starts_with(name, "wrong") && one_in(WRONG_PERIOD);
    return !result || fprintf(result, "%d\n", wrong) < 0 || fclose(result) != 0;
}
