/* Turns CUPTI's activity buffers into the lines of a trace file, which daemon/gpu/trace.h describes. */
#pragma once

#include <stdio.h>

#include "daemon/gpu/nvidia/cupti_abi.h"

/* Fills the table from a loaded libcupti. Returns the name of a function that it lacks, or NULL. */
const char *decode_bind(Cupti *cupti, void *library);
void decode_buffer(const Cupti *cupti, uint8_t *buffer, size_t valid_size, FILE *out);
