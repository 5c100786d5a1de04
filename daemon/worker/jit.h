/* The variable that names the file to which each compilation at run time adds a byte. libmatrix-jit.so and
 * python/numba_hook.py write to it. */
#pragma once

#define JIT_LOG_VARIABLE "MATRIX_JIT_LOG"
