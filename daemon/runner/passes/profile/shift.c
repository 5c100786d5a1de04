/* Each round has fresh processes, so the spread of the rounds holds all the noise, and Student's t applies. A
 * few rounds can agree by luck, though, so an interval is never narrower than counting the samples allows. */
#include "daemon/runner/passes/profile/shift.h"

#include <math.h>

#include "daemon/stats/student.h"

/* With so many degrees of freedom, t is normal. */
static const double normal_df = 1000;

void shift_add(Shift *sum, const Shift *shift, double factor)
{
    for (int variant = 0; variant < PAIR; variant++)
        sum->ns[variant] += factor * shift->ns[variant];
    for (int round = 0; round < PROFILE_MAX_ROUNDS; round++)
        sum->delta_ns[round] += factor * shift->delta_ns[round];
}

Bar shift_bar(const Sampling *sampling, double alpha)
{
    return (Bar){ student_critical(alpha, sampling->rounds - 1), student_critical(alpha, normal_df) };
}

static double margin_ns(const Shift *shift, const Sampling *sampling, Bar bar)
{
    double squares = 0, binomial = 0, rounds = sampling->rounds;
    for (guint round = 0; round < sampling->rounds; round++)
        squares += pow(shift->delta_ns[round] - shift_ns(shift), 2);
    for (int variant = 0; variant < PAIR; variant++)
        binomial +=
            sampling->grain_ns * shift->ns[variant] * (1 - shift->ns[variant] / sampling->total_ns[variant]);
    return fmax(bar.observed * sqrt(squares / (rounds - 1) / rounds), bar.counted * sqrt(fmax(binomial, 0)));
}

double shift_interval_ns(const Shift *shift, const Sampling *sampling, Bar bar)
{
    return hypot(margin_ns(shift, sampling, bar), sampling->doubt * shift_ns(shift));
}

bool shift_passes(const Shift *shift, const Sampling *sampling, Bar bar)
{
    return fabs(shift_ns(shift)) > margin_ns(shift, sampling, bar);
}
