#include "daemon/stats/student.h"

#include <math.h>

/* The regularised incomplete beta function, by the continued fraction of DLMF 8.17.22, evaluated with Lentz's
 * method. DLMF 8.17.4 moves x to the side where that converges quickly. */
static double incomplete_beta(double x, double a, double b)
{
    if (x <= 0 || x >= 1)
        return x <= 0 ? 0 : 1;
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    const double tiny = 1e-300;
    double fraction = 1, upper = 1, lower = 0;
    for (int term = 1; term < 2000; term++) {
        double m = floor(term / 2.0);
        double d = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                            : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 / (1 + d * lower + tiny);
        upper = 1 + d / upper + tiny;
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-14)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction);
}

double student_two_tails(double t, double df)
{
    return incomplete_beta(df / (df + t * t), df / 2, 0.5);
}

/* In logs the tails are nearly straight, so once halving has come close, a few chords give eight digits. */
double student_critical(double alpha, double df)
{
    enum { HALVINGS = 10, STEPS = 14 };
    double log_low = -10, log_high = 30, at_low = NAN, at_high = NAN, guess = 0;
    for (int step = 0; step < STEPS; step++) {
        guess = log_low + (log_high - log_low) * at_low / (at_low - at_high);
        if (step < HALVINGS || isnan(guess))
            guess = (log_low + log_high) / 2;
        double excess = log(student_two_tails(exp(guess), df) / alpha);
        if (excess > 0) {
            log_low = guess;
            at_low = excess;
        } else {
            log_high = guess;
            at_high = excess;
        }
    }
    return exp(guess);
}
