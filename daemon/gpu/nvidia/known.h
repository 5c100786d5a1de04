/* The answers that the self-check's workload is known to give, for each call. */
#pragma once

enum {
    KNOWN_KERNEL_NS = 5000000, /* the one kernel of `length` */
    KNOWN_LAUNCHES = 3,        /* this and the rest are for `counts` */
    KNOWN_H2D_BYTES = 4096,
    KNOWN_D2D_BYTES = 1024,
    KNOWN_D2H_BYTES = 16,
    KNOWN_TEMPORARY_BYTES = 4 << 20,
    KNOWN_RETAINED_BYTES = 2 << 20,
};
