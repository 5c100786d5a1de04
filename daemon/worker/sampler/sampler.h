/* What libmatrix-sampler.so exports. Workers find it with dlsym: it is there only in the profile pass. */
#pragma once

/* A call of the workload is between these two, which the thread that makes it calls. */
void matrix_sampler_begin(void);
void matrix_sampler_end(void);
