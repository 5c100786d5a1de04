/* NVIDIA does not document the encoding. This was checked against nvdisasm from sm_75 to sm_121, and
 * sm_70 shares the encoding of sm_75. */
#include "daemon/gpu/code/operand.h"

enum {
    OPCODE_MOV_NUMBER = 0x802,
    OPCODE_LDC = 0xb82,
    OPCODE_LDCU = 0x7ac,
    OPCODE_ULDC = 0xab9,
    OPCODE_INDEXED_ULDC = 0xabb
};
enum { MAX_LOOK_BACK_BYTES = 1024 * INSTRUCTION_BYTES };
enum { WIDTH_64 = 5, WIDTH_128 = 6 };

bool operand_is_readable(int sm)
{
    return sm >= 70 && sm <= 121;
}

/* The top digit is 0xa where the second source is a constant, and 0x6 where the third is. Conversions and
 * special functions follow. From sm_100 on, only loads read constants. */
static bool computes_with_constant(int sm, uint64_t opcode)
{
    return sm < 100 && (opcode >> 8 == 0xa || opcode >> 8 == 0x6 || (opcode >= 0xb00 && opcode <= 0xb13));
}

/* Where bank 0 has the address that a pointer to a __constant__ variable is made from. */
static uint64_t constants_pointer(int sm)
{
    return sm >= 100 ? 0x120 : sm >= 90 ? 0xd0 : 0x50;
}

/* A call of printf, malloc or an assertion's handler moves the offset of its address into a register first.
 */
static void resolve_index(const char *code, size_t position, uint64_t index_register,
                          ConstantOperand *operand)
{
    for (size_t at = position; at > 0 && position - at < MAX_LOOK_BACK_BYTES;) {
        uint64_t word;
        at -= INSTRUCTION_BYTES;
        memcpy(&word, code + at, sizeof word);
        if ((word & 0xfff) != OPCODE_MOV_NUMBER || (word >> 16 & 0xff) != index_register)
            continue;
        operand->offset = word >> 32;
        operand->offset_bits = UINT64_MAX << 32;
        operand->holder = at;
        operand->indexed = false;
        return;
    }
}

bool operand_read(int sm, const char *code, size_t position, ConstantOperand *operand)
{
    uint64_t instruction[2];
    memcpy(instruction, code + position, sizeof instruction);
    uint64_t word = instruction[0], opcode = word & 0xfff;
    bool loads = opcode == OPCODE_LDC || opcode == OPCODE_LDCU;
    operand->bank = (int)(word >> 54 & 0x1f);
    if (!loads && !computes_with_constant(sm, opcode))
        return false;
    int shift = opcode == OPCODE_LDCU ? 37 : 38;
    operand->offset_bits = (UINT64_C(1) << 54) - (UINT64_C(1) << shift);
    operand->offset = (word & operand->offset_bits) >> shift;
    if (operand->bank == 0 && operand->offset == constants_pointer(sm)) {
        *operand = (ConstantOperand){ .bank = BANK_CONSTANTS, .indexed = true };
        return true;
    }
    if (operand->bank != BANK_CONSTANTS && operand->bank != BANK_ADDRESSES)
        return false;
    uint64_t width = loads || opcode == OPCODE_ULDC ? instruction[1] >> 9 & 7 : 0;
    operand->size_bytes = width == WIDTH_128 ? 16 : width == WIDTH_64 ? 8 : 4;
    operand->indexed = opcode == OPCODE_INDEXED_ULDC || (loads && (word >> 24 & 0xff) != 0xff);
    operand->holder = position;
    if (operand->indexed && opcode == OPCODE_LDC && operand->bank == BANK_ADDRESSES && operand->offset == 0)
        resolve_index(code, position, word >> 24 & 0xff, operand);
    return true;
}
