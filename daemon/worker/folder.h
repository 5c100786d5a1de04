/* Finds the files that a command changed. Hidden files, logs and libraries are passed over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* When a regular file last changed; 0 if there is none. */
int64_t folder_stamp_ns(const char *name);
/* Files are stamped by a clock that moves in ticks. Waits until a write would get a later stamp. */
void folder_outwait(int64_t stamp_ns);

typedef void Report(const char *name, int64_t earlier_ns);

void folder_look(void);
/* Calls `report` for each file of the current folder that was made, written or removed since then, with its
 * stamp at that time. */
void folder_report_changes(Report *report);
/* The same for those elsewhere that a call has written, with the stamps that they have now. Each
 * has a name that is the same for all variants. */
void folder_report_elsewhere(Report *report);
/* The path of a file that was reported by that name. */
char *folder_path_of(const char *name);
