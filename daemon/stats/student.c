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

double student_critical(double alpha, double df)
{
    double log_low = -10, log_high = 30;
    for (int step = 0; step < 40; step++) {
        double middle = (log_low + log_high) / 2;
        if (student_two_tails(exp(middle), df) > alpha)
            log_low = middle;
        else
            log_high = middle;
    }
    return exp(log_high);
}
