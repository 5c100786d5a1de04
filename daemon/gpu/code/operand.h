/* Which constant an instruction reads. A linked cubin has no relocations for that, so nothing else ties a
 * kernel to the variables that it uses. */
#pragma once

#include "schema/util/base.h"

enum { INSTRUCTION_BYTES = 16 };
/* The banks of __constant__ variables, and of the addresses of others. */
enum { BANK_CONSTANTS = 3, BANK_ADDRESSES = 4 };

typedef struct {
    int bank;
    uint64_t offset, size_bytes;
    size_t holder;        /* the position of the instruction that has the offset, */
    uint64_t offset_bits; /* and where in its first half */
    bool indexed;         /* a register of unknown value is added to it */
} ConstantOperand;

/* Whether the encoding of that architecture is known. */
bool operand_is_readable(int sm);
/* False if the instruction at that position of the code reads neither of those banks. One that makes a
 * pointer to a constant counts as an indexed read. */
bool operand_read(int sm, const char *code, size_t position, ConstantOperand *operand);
