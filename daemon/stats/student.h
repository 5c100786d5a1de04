/* Student's t distribution. */
#pragma once

/* P(|T| > t) with `df` degrees of freedom. */
double student_two_tails(double t, double df);
/* The t at which student_two_tails() is `alpha`. */
double student_critical(double alpha, double df);
