/* Tools that time themselves. Each runs for as long as it sees fit, so its time as a whole says nothing of
 * the code's speed. They are known by their files alone: nothing is run to find out. */
#pragma once

#include "schema/spec/spec.h"

typedef struct {
    const char *name;
    WorkloadKindId kind; /* that runs it properly */
} Timer;

/* The one that is compiled into or linked to a program or library; or NULL. */
const Timer *timer_in_binary(const char *path);
/* The one that a Python module or a program of that path is a part of; or NULL. */
const Timer *timer_of_path(const char *path);
/* pytest's, if a module's text has a test that is benchmarked; or NULL. */
const Timer *timer_in_tests(const char *text);

/* The words that may name the program which would get any arguments that were added to a shell command. There
 * are none if its end is not a plain call, and several after a launcher such as taskset. */
GPtrArray *timer_programs(const char *command);
/* The one that such a word stands for, for a command that starts in `dir` with that PATH; or NULL. */
const Timer *timer_of_command(const char *command, const char *dir, const char *search_path);
