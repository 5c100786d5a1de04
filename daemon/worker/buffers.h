/* The buffers that a native case has registered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum { PLAIN, GUARDED, ON_DEVICE } Placement;

void *buffers_add(const char *name, int type, int64_t count, int direction, Placement placement);
size_t buffers_count(void);

/* Whether any buffer is restored before each call. */
bool buffers_are_restored(void);
/* Remembers what those hold, and with `outputs_too` the MX_OUT ones. */
void buffers_save(bool outputs_too);
void buffers_restore(bool outputs_too);

/* These find the MX_IN buffers that calls change, as a line for each, and have them restored too. */
void buffers_watch_inputs(void);
void buffers_list_changed_inputs(char *lines, size_t size);
void buffers_choose_restored(const char *lines);
uint64_t buffers_digest_restored_inputs(void);

/* Puts other values in the inputs, at the same addresses, until buffers_reveal(). */
typedef enum { DISGUISE_ZEROS, DISGUISE_ROTATED } Disguise;
void buffers_disguise(Disguise disguise);
void buffers_reveal(void);

/* Copies device buffers to the host, for the functions below that read them. */
void buffers_fetch(bool inputs_too);
/* Of what calls write. */
uint64_t buffers_digest(void);
/* Whether a call has left anything to compare. The buffers must have been fetched. */
bool buffers_hold_result(void);
/* Ends the case with an error if a canary is damaged. */
void buffers_check_canaries(void);
/* Likewise if a fault's address is in a guard page. */
void buffers_check_address(const void *address);
bool buffers_are_guarded(void);

/* One key and value for each buffer. */
void buffers_emit(FILE *file);
void buffers_clear(void);
