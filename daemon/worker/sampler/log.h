/* The memory that matrix-run shares with all the sampled processes of one variant. They append entries to it,
 * and matrix-run reads and empties it between calls. Any of them may be killed while it writes. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define SAMPLE_LOG_VARIABLE "MATRIX_SAMPLES" /* has its path */

enum { SAMPLE_LOG_BYTES = 256 << 20, MAX_NATIVE_FRAMES = 2048, MAX_PYTHON_FRAMES = 1024, CPU_STAMPS = 64 };

typedef struct {
    int32_t runner;        /* its process, whose children are the workers */
    int32_t whole_process; /* the calls are a worker's children, and the worker is not sampled */
    atomic_int period_ns;
    atomic_int calling;    /* a call is under way */
    atomic_int generation; /* rises when the log is emptied, after which maps and codes are written again */
    atomic_int
        unread_python; /* an interpreter's frames are laid out in a way that the sampler does not know */
    atomic_int lacks_unwinder; /* a process could not load it */
    atomic_llong accounted_ns; /* the time that all samples account for */
    atomic_ullong used_bytes;  /* past the capacity if entries were lost */
    /* A process's CPU clock runs on through exec. This is how much of it has been sampled. */
    struct {
        int64_t pid, cpu_ns;
    } stamps[CPU_STAMPS];
    uint64_t entries[];
} SampleLog;

typedef enum {
    ENTRY_UNFINISHED,
    ENTRY_MAPS,    /* the program's path, then the lines of /proc/self/maps that are executable */
    ENTRY_CODE,    /* a CodeEntry */
    ENTRY_SAMPLE,  /* a SampleEntry */
    ENTRY_LOADING, /* one without frames: what a process took to start, before it could be sampled */
} EntryType;

typedef struct {
    uint32_t size_bytes; /* with this head; a multiple of 8. Texts end with a NUL. */
    atomic_uint type;    /* written last */
    int64_t pid;
} EntryHead;

/* A Python function. */
typedef struct {
    EntryHead head;
    uint64_t key; /* within its process */
    int64_t line;
    char texts[]; /* its name, then its file */
} CodeEntry;

typedef struct {
    EntryHead head;
    int64_t weight_ns;
    uint16_t native_frames, python_frames;
    uint16_t on_caller; /* the thread that makes the calls */
    uint16_t waiting;
    uint64_t frames[]; /* addresses within instructions, then keys of codes; each from the innermost */
} SampleEntry;
