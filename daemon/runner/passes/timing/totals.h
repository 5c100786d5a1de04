/* A case with rare slow calls is timed by totals: its rounds hold several of them, and keep means. */
#pragma once

#include "daemon/runner/passes/timing/samples.h"

/* Whether a survey can afford so few calls that the rounds' are worth looking through as well. */
bool totals_calls_are_dear(const Leg *leg);
/* Does that, for a round that the leg has kept. */
void totals_watch(Leg *leg, const Samples *samples);

/* Times the case by totals from now on, because of the leg's lumps, and recounts the rounds so far. */
void totals_adopt(Trial *trial, Leg *leg, const Lumps *lumps);
/* Does that if some side's wall time is lumpier than the baseline's, or less so. */
void totals_compare(Trial *trial);

/* The calls from one slow one to the next that the leg's rounds must allow for; 0 if there are none. */
double totals_period(const Trial *trial, const Leg *leg);
/* Whether blocks can leave out the time that other processes take, which long ones cannot escape. */
bool totals_use_own_time(const Trial *trial);
