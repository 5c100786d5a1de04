/* How the CUDA code in a variant's build differs from the baseline's. docs/kernels.md describes the members.
 */
#pragma once

#include "schema/cause.h"
#include "schema/words.h"

/* Members of a KernelChange, and keys of gate.max_increase. */
typedef enum {
    KERNEL_REGISTERS,
    KERNEL_STACK_BYTES,
    KERNEL_SHARED_BYTES,
    KERNEL_INSTRUCTIONS,
    KERNEL_FP64_OPS,
    KERNEL_N_FIGURES,
} KernelQuantity;
static const char *const kernel_figure_names[] = { "registers",    "stack_bytes", "shared_bytes",
                                                   "instructions", "fp64_ops",    NULL };

/* One kernel, for one architecture. A figure is null on a variant that lacks the kernel, or where it takes a
 * tool that was not found. */
#define KERNEL_CHANGE(X)                                                                                     \
    X(TEXT, variant)                                                                                         \
    X(TEXT, name)                                                                                            \
    X(TEXT, replaces)     /* the baseline's name for it, if that is another */                               \
    X(TEXT, architecture) /* "sm_90" */                                                                      \
    X(TEXT, file)         /* that holds it, within the build */                                              \
    X(BOOL, changed)                                                                                         \
    X(BOOL, added)                                                                                           \
    X(BOOL, removed)                                                                                         \
    X(RECORD, registers, CountPair, count_pair)                                                              \
    X(RECORD, stack_bytes, CountPair, count_pair)                                                            \
    X(RECORD, shared_bytes, CountPair, count_pair)                                                           \
    X(RECORD, instructions, CountPair, count_pair)                                                           \
    X(RECORD, fp64_ops, CountPair, count_pair)                                                               \
    X(RECORD, occupancy, NumberPair, number_pair)   /* a fraction */                                         \
    X(RECORD, block_threads, CountPair, count_pair) /* that the occupancy is for */                          \
    X(TEXT, diff)                                   /* its path among the artifacts */                       \
    X(WORD, gate, Gate, gate_names, GATE_NONE)                                                               \
    X(TEXTS, notes)
DECLARE_RECORD(KernelChange, kernel_change, KERNEL_CHANGE)

/* All of one variant's. `identical` is unknown if some of it could not be read, and then `notes` say why. */
#define DEVICE_CODE(X)                                                                                       \
    X(TEXT, variant)                                                                                         \
    X(INT, kernels)                                                                                          \
    X(INT, changed)                                                                                          \
    X(MAYBE_BOOL, identical)                                                                                 \
    X(TEXTS, notes)
DECLARE_RECORD(DeviceCode, device_code, DEVICE_CODE)
