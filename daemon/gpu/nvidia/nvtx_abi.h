/* The part of NVTX's injection interface that matrixd uses. tests/unit/test_cupti.c checks it against
 * NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { EXPORT_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum {
    CORE_START_EX = 4,
    CORE_START_A,
    CORE_START_W,
    CORE_END,
    CORE_PUSH_EX,
    CORE_PUSH_A,
    CORE_PUSH_W,
    CORE_POP
};
enum { DOMAINS_START_EX = 2, DOMAINS_END, DOMAINS_PUSH_EX, DOMAINS_POP };
enum { DOMAINS_REGISTER_A = 10, DOMAINS_REGISTER_W, DOMAINS_CREATE_A, DOMAINS_CREATE_W };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

typedef struct {
    uint16_t version, size;
    uint32_t unused[7];
    int32_t message_type;
    const void *message;
} RangeAttributes;

typedef void (*AnyFunction)(void);
typedef struct {
    size_t size;
    int (*get_table)(int module, AnyFunction ***table, unsigned *count);
} CallbackExports;
