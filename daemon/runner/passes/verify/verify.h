/* The verify pass: finds the cases, calls each once on every variant, and compares the outcomes. */
#pragma once

#include "daemon/runner/job/measurement.h"

/* Gives the measurement its cases, with every result's parity set. */
bool verify_pass(Measurement *measurement, GError **error);
