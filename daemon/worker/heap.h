/* What libmatrix-heap.so exports. Workers find it with dlsym: it is there only in the allocation pass. */
#pragma once

#include <stdint.h>

enum { HEAP_ALLOCS, HEAP_BYTES, HEAP_PEAK, HEAP_N_FIGURES };

void matrix_heap_begin(void);
void matrix_heap_end(void);
/* A figure of the latest stretch between those two. */
int64_t matrix_heap_read(int figure);
