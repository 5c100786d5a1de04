/* NVML's answers, as they came: a line of JSON for each call, with its status and the bytes that it wrote. */
#pragma once

/* Finds the GPU or MIG instance that has this UUID, which lacks its prefix. Returns the prefix, or NULL if
 * NVML does not know the device; the other functions then give its errors. */
const char *answers_open(const char *uuid);

/* What does not change: names, limits, modes. */
void answers_print_card(void);
/* Clocks, power, heat, and why and for how long the card has been slowed. */
void answers_print_readings(const char *moment);
void answers_print_processes(const char *moment);
