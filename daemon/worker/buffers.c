/* Each buffer is its own mapping, so that one case's heap history does not move the next case's data.
 *
 *   guarded:  | no access | canaries | data | no access |     the data ends exactly where access does
 *   plain:    | offset | data | slack |                       the data is aligned to 256 bytes
 *   device:   | canaries | data | canaries |                  with a copy on the host once it is fetched
 */
#include "daemon/worker/buffers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/gpu/nvidia/driver.h"
#include "daemon/worker/channel.h"
#include "daemon/worker/digest.h"
#include "daemon/worker/element.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/meter.h"
#include "schema/matrix/workload.h"

enum { CANARY = 0xc5, ALIGNMENT = 256, GUARD_BYTES = 1 << 20, DEVICE_CANARY_BYTES = 4096, NAME_BYTES = 128 };
enum { LINE_BYTES = NAME_BYTES + 16 };

typedef struct Buffer {
    struct Buffer *next;
    char name[NAME_BYTES];
    char line[LINE_BYTES]; /* its name in outcomes and remarks, and a newline */
    const ElementType *type;
    int direction;
    int64_t count;
    size_t size_bytes;
    unsigned char *mapping, *canaries, *data, *saved;
    unsigned char *device; /* the first canary there, or NULL */
    unsigned char *hidden; /* the input, while it is disguised */
    size_t mapping_bytes;
    bool is_restored; /* before every call */
    bool is_watched;
    uint64_t first_digest; /* of one that is watched */
} Buffer;

static Buffer *buffers;

static size_t round_to_pages(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

__attribute__((noreturn)) static void out_of_memory(const Buffer *buffer)
{
    channel_abort("cannot allocate %zu bytes for buffer \"%s\": %s", buffer->size_bytes, buffer->name,
                  strerror(errno));
}

static void map(Buffer *buffer, size_t position, bool guarded)
{
    /* Buffers that all start on a page boundary would compete for the same cache sets. */
    size_t offset = position * 5 % 16 * ALIGNMENT;
    size_t usable = round_to_pages(buffer->size_bytes + ALIGNMENT + offset);
    size_t guard = guarded ? GUARD_BYTES : 0;
    buffer->mapping_bytes = usable + 2 * guard;
    buffer->mapping = mmap(NULL, buffer->mapping_bytes, guarded ? PROT_NONE : PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | (guarded ? 0 : MAP_POPULATE), -1, 0);
    if (buffer->mapping == MAP_FAILED ||
        (guarded && mprotect(buffer->mapping + guard, usable, PROT_READ | PROT_WRITE) < 0))
        out_of_memory(buffer);
    if (guarded) {
        buffer->canaries = buffer->mapping + guard;
        buffer->data = buffer->canaries + usable - buffer->size_bytes;
        memset(buffer->canaries, CANARY, (size_t)(buffer->data - buffer->canaries));
    } else {
        buffer->canaries = buffer->data = buffer->mapping + offset;
    }
}

static void place_on_device(Buffer *buffer)
{
    buffer->mapping_bytes = buffer->size_bytes + 2 * DEVICE_CANARY_BYTES;
    meter_require(driver_allocate((void **)&buffer->device, buffer->mapping_bytes));
    meter_require(driver_fill(buffer->device, CANARY, buffer->mapping_bytes));
    meter_require(driver_fill(buffer->device + DEVICE_CANARY_BYTES,
                              buffer->direction == MX_OUT ? MX_POISON : 0, buffer->size_bytes));
}

void *buffers_add(const char *name, int type, int64_t count, int direction, Placement placement)
{
    if (!name || !*name || strlen(name) >= NAME_BYTES)
        channel_abort("a buffer needs a name of 1 to %d bytes", NAME_BYTES - 1);
    if (type < 0 || type >= ELEMENT_N_TYPES || direction < MX_IN || direction > MX_INOUT)
        channel_abort(
            "buffer \"%s\" has an unknown type or direction: the order is name, type, count, direction",
            name);
    if (count < 0 || count > INT64_MAX / 32)
        channel_abort("buffer \"%s\" cannot have %" PRId64 " elements", name, count);
    Buffer **end = &buffers;
    for (; *end; end = &(*end)->next)
        if (strcmp((*end)->name, name) == 0)
            channel_abort("buffer \"%s\" is registered twice: give each its own name, outside the loop",
                          name);

    Buffer *buffer = channel_require_memory(calloc(1, sizeof *buffer));
    snprintf(buffer->name, sizeof buffer->name, "%s", name);
    snprintf(buffer->line, sizeof buffer->line, "buffer \"%s\"\n", name);
    buffer->type = &element_types[type];
    buffer->direction = direction;
    buffer->is_restored = direction == MX_INOUT;
    buffer->count = count;
    buffer->size_bytes = (size_t)count * buffer->type->size_bytes;
    *end = buffer;
    if (placement == ON_DEVICE) {
        place_on_device(buffer);
        return buffer->device + DEVICE_CANARY_BYTES;
    }
    map(buffer, buffers_count(), placement == GUARDED);
    if (direction == MX_OUT)
        memset(buffer->data, MX_POISON, buffer->size_bytes);
    return buffer->data;
}

size_t buffers_count(void)
{
    size_t count = 0;
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        count++;
    return count;
}

static unsigned char *address_of(const Buffer *buffer)
{
    return buffer->device ? buffer->device + DEVICE_CANARY_BYTES : buffer->data;
}

/* On the device, the copy may still be under way until the next fence. */
static void copy(const Buffer *buffer, void *to, const void *from)
{
    if (buffer->device)
        meter_require(driver_copy(to, from, buffer->size_bytes));
    else
        memcpy(to, from, buffer->size_bytes);
}

void buffers_save(bool outputs_too)
{
    meter_fence();
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if (buffer->saved || !(buffer->is_restored || (buffer->direction == MX_OUT && outputs_too)))
            continue;
        if (buffer->device)
            meter_require(driver_allocate((void **)&buffer->saved, buffer->size_bytes + 1));
        else
            buffer->saved = malloc(buffer->size_bytes + 1);
        if (!buffer->saved)
            out_of_memory(buffer);
        copy(buffer, buffer->saved, address_of(buffer));
    }
}

bool buffers_are_restored(void)
{
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->is_restored)
            return true;
    return false;
}

void buffers_restore(bool outputs_too)
{
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->saved && (buffer->direction != MX_OUT || outputs_too))
            copy(buffer, address_of(buffer), buffer->saved);
    if (outputs_too)
        meter_fence();
}

/* Sets `*is_blank`, unless that is NULL, if all its elements are alike, as those of a workspace are before a
 * call. */
static uint64_t digest_input(const Buffer *buffer, bool *is_blank)
{
    unsigned char *fetched = buffer->device ? channel_require_memory(malloc(buffer->size_bytes)) : NULL;
    if (fetched) {
        copy(buffer, fetched, address_of(buffer));
        meter_fence();
    }
    const unsigned char *data = fetched ? fetched : buffer->data;
    size_t step = buffer->type->size_bytes;
    if (is_blank)
        *is_blank = memcmp(data, data + step, buffer->size_bytes - step) == 0;
    uint64_t digest = digest_add(0, data, buffer->size_bytes);
    free(fetched);
    return digest;
}

void buffers_watch_inputs(void)
{
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        bool is_blank = true;
        if (buffer->direction == MX_IN && buffer->count > 1)
            buffer->first_digest = digest_input(buffer, &is_blank);
        buffer->is_watched = !is_blank;
    }
}

void buffers_list_changed_inputs(char *lines, size_t size)
{
    *lines = '\0';
    for (const Buffer *buffer = buffers; buffer && strlen(lines) + LINE_BYTES < size; buffer = buffer->next)
        if (buffer->is_watched && digest_input(buffer, NULL) != buffer->first_digest)
            snprintf(lines + strlen(lines), LINE_BYTES, "%s", buffer->line);
}

uint64_t buffers_digest_restored_inputs(void)
{
    uint64_t digest = 0;
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->is_watched && buffer->is_restored)
            digest = 31 * digest + digest_input(buffer, NULL);
    return digest;
}

void buffers_choose_restored(const char *lines)
{
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next)
        buffer->is_restored = buffer->is_restored || strstr(lines, buffer->line);
}

void buffers_disguise(Disguise disguise)
{
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if (buffer->direction == MX_OUT || buffer->count == 0)
            continue;
        size_t step = buffer->type->size_bytes, rest = buffer->size_bytes - step;
        unsigned char *other = channel_require_memory(calloc(1, buffer->size_bytes));
        buffer->hidden = channel_require_memory(malloc(buffer->size_bytes));
        copy(buffer, buffer->hidden, address_of(buffer));
        if (disguise == DISGUISE_ROTATED) {
            memcpy(other, buffer->hidden + step, rest);
            memcpy(other + rest, buffer->hidden, step);
        }
        copy(buffer, address_of(buffer), other);
        free(other);
    }
    meter_fence();
}

void buffers_reveal(void)
{
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if (buffer->hidden)
            copy(buffer, address_of(buffer), buffer->hidden);
        free(buffer->hidden);
        buffer->hidden = NULL;
    }
    meter_fence();
}

void buffers_fetch(bool inputs_too)
{
    meter_fence();
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        if (!buffer->device || (buffer->direction == MX_IN && !inputs_too))
            continue;
        if (!buffer->mapping)
            buffer->mapping =
                mmap(NULL, buffer->mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer->mapping == MAP_FAILED)
            out_of_memory(buffer);
        meter_require(driver_copy(buffer->mapping, buffer->device, buffer->mapping_bytes));
        buffer->canaries = buffer->mapping;
        buffer->data = buffer->mapping + DEVICE_CANARY_BYTES;
    }
}

static bool is_untouched(const Buffer *buffer)
{
    for (size_t i = 0; i < buffer->size_bytes; i++)
        if (buffer->data[i] != MX_POISON)
            return false;
    return buffer->size_bytes > 0;
}

bool buffers_hold_result(void)
{
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->direction == MX_INOUT || (buffer->direction == MX_OUT && !is_untouched(buffer)))
            return true;
    return false;
}

uint64_t buffers_digest(void)
{
    uint64_t digest = 0;
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (buffer->direction != MX_IN)
            digest = digest_add(digest, buffer->data, buffer->size_bytes);
    return digest;
}

__attribute__((noreturn)) static void report_overrun(const Buffer *buffer, const unsigned char *address,
                                                     const char *access)
{
    int64_t size = (int64_t)buffer->type->size_bytes, offset = address - buffer->data;
    channel_abort("overrun: %s element %" PRId64 " of buffer \"%s\", which has %" PRId64, access,
                  offset >= 0 ? offset / size : (offset - size + 1) / size, buffer->name, buffer->count);
}

void buffers_check_canaries(void)
{
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        for (const unsigned char *byte = buffer->data; byte > buffer->canaries; byte--)
            if (byte[-1] != CANARY)
                report_overrun(buffer, byte - 1, "a write to");
        for (size_t i = 0; buffer->device && buffer->data && i < DEVICE_CANARY_BYTES; i++)
            if (buffer->data[buffer->size_bytes + i] != CANARY)
                report_overrun(buffer, buffer->data + buffer->size_bytes + i, "a write to");
    }
}

void buffers_check_address(const void *address)
{
    const unsigned char *byte = address;
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next)
        if (!buffer->device && byte >= buffer->mapping && byte < buffer->mapping + buffer->mapping_bytes)
            report_overrun(buffer, byte, "an access to");
}

bool buffers_are_guarded(void)
{
    return buffers && buffers->canaries != buffers->data;
}

void buffers_emit(FILE *file)
{
    for (const Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        emit_sized_text(file, buffer->line, strlen(buffer->line) - 1);
        emit_array(file, buffer->type->name, buffer->count, buffer->data, buffer->size_bytes);
    }
}

void buffers_clear(void)
{
    while (buffers) {
        Buffer *buffer = buffers;
        buffers = buffer->next;
        if (buffer->mapping)
            munmap(buffer->mapping, buffer->mapping_bytes);
        if (buffer->device)
            driver_free(buffer->saved);
        else
            free(buffer->saved);
        driver_free(buffer->device);
        free(buffer);
    }
}
