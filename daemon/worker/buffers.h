/* The buffers that a native case has registered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum { PLAIN, GUARDED, ON_DEVICE } Placement;

void *buffers_add(const char *name, int type, int64_t count, int direction, Placement placement);
size_t buffers_count(void);

/* Remembers what MX_INOUT buffers hold, and with `outputs_too` MX_OUT ones. Returns whether any is MX_INOUT.
 */
bool buffers_save(bool outputs_too);
void buffers_restore(bool outputs_too);

/* Copies device buffers to the host, for the two functions that read them. */
void buffers_fetch(void);
/* Ends the case with an error if a canary is damaged. */
void buffers_check_canaries(void);
/* Turns a fault in a guard page into an error that names the buffer and the element. */
void buffers_catch_overruns(void);

/* One key and value for each buffer. */
void buffers_emit(FILE *file);
void buffers_clear(void);
