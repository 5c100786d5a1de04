/* CPython has no way to read a stack that is safe in a signal handler, and its own handlers run only at
 * certain instructions, which would move time from one function to the next. So the frames are read in
 * place. */
#include "daemon/worker/sampler/cpython.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "daemon/worker/sampler/writer.h"

/* Offsets in bytes, as offsetof() gives them with each release's headers on a 64-bit host. */
typedef struct {
    int first_minor, last_minor;
    int thread_frame;   /* PyThreadState's frame, cframe or current_frame */
    int cframe_frame;   /* _PyCFrame's current_frame; -1 where there is none */
    int previous, code; /* of a frame */
    int name, file, line;
    int ascii_data, wide_data; /* the sizes of PyASCIIObject and PyCompactUnicodeObject */
} Layout;

static const Layout layouts[] = {
    { 8, 10, 24, -1, 24, 32, 112, 104, 40, 48, 72 },
    { 11, 11, 56, 8, 48, 32, 128, 112, 72, 48, 72 },
    { 12, 12, 56, 0, 8, 0, 128, 112, 68, 40, 56 },
    { 13, 15, 72, -1, 8, 0, 128, 112, 68, 40, 56 },
};

enum { OBJECT_TYPE = 8, TEXT_LENGTH = 16, TEXT_STATE = 32, REFERENCE_TAGS = 7 };
enum { KIND_SHIFT = 2, KIND_MASK = 7, IS_COMPACT = 0x20, IS_ASCII = 0x40 };
enum { MAX_CHARACTERS = 1024, LOGGED_KEYS = 1 << 14 };

static struct {
    const Layout *layout;
    const char *(*this_thread)(void);
    const void *code_type;
    uint64_t logged[LOGGED_KEYS]; /* keys hold the era, so those of an earlier one match nothing */
} python;

#define MEMBER(Type, object, offset) (*(Type const volatile *)((object) + (offset)))

void cpython_open(void)
{
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!get_version)
        return;
    python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    int minor = 0;
    sscanf(get_version(), "3.%d", &minor); // NOLINT(cert-err34-c)
    bool is_usual = sizeof(void *) == 8 && python.this_thread && !strstr(get_version(), "free-threading");
    for (size_t i = 0; is_usual && i < sizeof layouts / sizeof *layouts; i++)
        if (minor >= layouts[i].first_minor && minor <= layouts[i].last_minor)
            python.layout = &layouts[i];
    if (!python.layout)
        sample_log->unread_python = true;
}

static size_t text_length(const char *text)
{
    size_t length = MEMBER(size_t, text, TEXT_LENGTH);
    return MEMBER(uint32_t, text, TEXT_STATE) & IS_COMPACT && length <= MAX_CHARACTERS ? length : 0;
}

static char *put_character(char *to, uint32_t character)
{
    static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    int more = (character > 0x7f) + (character > 0x7ff) + (character > 0xffff);
    *to++ = (char)(leads[more] | character >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

/* As UTF-8, with its NUL. Returns the end. */
static char *put_text(char *to, const char *text, size_t length)
{
    uint32_t state = MEMBER(uint32_t, text, TEXT_STATE), width = state >> KIND_SHIFT & KIND_MASK;
    const char *data = text + (state & IS_ASCII ? python.layout->ascii_data : python.layout->wide_data);
    for (size_t i = 0; i < length; i++)
        to = put_character(to, width == 1   ? MEMBER(uint8_t, data, i)
                               : width == 2 ? MEMBER(uint16_t, data, 2 * i)
                                            : MEMBER(uint32_t, data, 4 * i));
    return to + 1;
}

/* A code that is freed leaves its address to another, so the key has more than that. */
static uint64_t log_code(const char *code, uint64_t era)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    const char *name = MEMBER(char *, code, python.layout->name),
               *file = MEMBER(char *, code, python.layout->file);
    int line = MEMBER(int, code, python.layout->line);
    const uint64_t parts[] = { (uintptr_t)code, (uintptr_t)name, (uintptr_t)file, (uint64_t)line };
    uint64_t key = era * mixer;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        key = (key ^ key >> 29 ^ parts[i]) * mixer;
    uint64_t *logged = &python.logged[(key >> 32) % LOGGED_KEYS];
    if (*logged == key)
        return key;
    size_t name_length = text_length(name), file_length = text_length(file);
    CodeEntry *entry = writer_reserve(sizeof *entry + 4 * (name_length + file_length) + 2);
    if (!entry)
        return key;
    entry->key = key;
    entry->line = line;
    put_text(put_text(entry->texts, name, name_length), file, file_length);
    writer_finish(&entry->head, ENTRY_CODE);
    *logged = key;
    return key;
}

int cpython_walk(uint64_t *keys, int capacity, uint64_t era)
{
    const Layout *layout = python.layout;
    const char *thread = layout ? python.this_thread() : NULL;
    const char *frame = thread ? MEMBER(char *, thread, layout->thread_frame) : NULL;
    if (frame && layout->cframe_frame >= 0)
        frame = MEMBER(char *, frame, layout->cframe_frame);
    int count = 0;
    for (int steps = 0; frame && count < capacity && steps < 2 * capacity; steps++) {
        const char *code = MEMBER(char *, frame, layout->code);
        code -= (uintptr_t)code & REFERENCE_TAGS;
        /* The interpreter has frames of its own, with no code. */
        if (code && MEMBER(void *, code, OBJECT_TYPE) == python.code_type)
            keys[count++] = log_code(code, era);
        frame = MEMBER(char *, frame, layout->previous);
    }
    return count;
}
