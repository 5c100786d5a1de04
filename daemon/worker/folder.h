/* Finds the files that a command changed in the current folder. Hidden files, logs and libraries are passed
 * over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* When a regular file last changed; 0 if there is none. */
int64_t folder_stamp_ns(const char *name);
/* Files are stamped by a clock that moves in ticks. Waits until a write would get a later stamp. */
void folder_outwait(int64_t stamp_ns);

void folder_look(void);
/* Calls `report` for each file that was made, written or removed since then, with its stamp at that time. */
void folder_report_changes(void (*report)(const char *name, int64_t earlier_ns));
