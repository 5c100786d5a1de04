/* NVIDIA does not document the entries of a fatbin. The layout here is that of what nvcc 11 to 13 write, and
 * tests/e2e/kernels.bats reads each kind of compression. */
#include "daemon/gpu/code/image.h"

#include <gelf.h>
#include <lz4.h>
#include <zstd.h>

#define FATBIN_MAGIC "\x50\xed\x55\xba"

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_SPECIFIC = 0x100000, FLAG_FAMILY = 0x200000 };
enum { MAX_IMAGE_BYTES = 1 << 30 };

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} FatbinHeader;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, unused[5];
    uint64_t flags, reserved, unpacked_size;
} EntryHeader;

static void image_free(void *data)
{
    Image *image = data;
    g_bytes_unref(image->stored);
    g_free(image);
}

static Image *add_image(GPtrArray *images, ImageKind kind, GBytes *content, size_t offset, size_t size)
{
    Image *image = g_new(Image, 1);
    *image = (Image){ kind, PACKING_NONE, g_bytes_new_from_bytes(content, offset, size), size, "" };
    g_ptr_array_add(images, image);
    return image;
}

/* Moves `*at` past the entry. */
static bool read_entry(GPtrArray *images, GBytes *content, size_t *at, size_t end)
{
    EntryHeader entry;
    if (end - *at < sizeof entry)
        return false;
    memcpy(&entry, (const char *)g_bytes_get_data(content, NULL) + *at, sizeof entry);
    bool packed = entry.flags & (FLAG_LZ4 | FLAG_ZSTD);
    if (entry.header_size < sizeof entry || entry.header_size > end - *at ||
        entry.padded_size > end - *at - entry.header_size ||
        (packed && entry.packed_size > entry.padded_size))
        return false;
    ImageKind kind = entry.kind == ENTRY_CUBIN ? IMAGE_CUBIN
                     : entry.kind == ENTRY_PTX ? IMAGE_PTX
                                               : IMAGE_OTHER;
    Image *image = add_image(images, kind, content, *at + entry.header_size,
                             packed ? entry.packed_size : entry.padded_size);
    if (packed) {
        image->packing = entry.flags & FLAG_ZSTD ? PACKING_ZSTD : PACKING_LZ4;
        image->size_bytes = MIN(entry.unpacked_size, (uint64_t)MAX_IMAGE_BYTES + 1);
    }
    if (entry.flags & (FLAG_SPECIFIC | FLAG_FAMILY))
        image->suffix = entry.flags & FLAG_SPECIFIC ? "a" : "f";
    *at += entry.header_size + entry.padded_size;
    return true;
}

static bool read_fatbin(GPtrArray *images, GBytes *content, size_t *at, size_t end)
{
    const char *start = (const char *)g_bytes_get_data(content, NULL) + *at;
    FatbinHeader header;
    if (end - *at < sizeof header || memcmp(start, FATBIN_MAGIC, 4) != 0)
        return false;
    memcpy(&header, start, sizeof header);
    if (header.header_size < sizeof header || header.header_size > end - *at ||
        header.size > end - *at - header.header_size)
        return false;
    *at += header.header_size;
    for (size_t own_end = *at + header.size; *at < own_end;)
        if (!read_entry(images, content, at, own_end))
            return false;
    return true;
}

/* The linker joins the objects' fatbins, with zeros between them. */
static void read_fatbins(GPtrArray *images, GBytes *content, size_t at, size_t end)
{
    const char *data = g_bytes_get_data(content, NULL);
    while (at < end) {
        if (!data[at]) {
            at++;
        } else if (!read_fatbin(images, content, &at, end)) {
            add_image(images, IMAGE_OTHER, content, at, end - at);
            return;
        }
    }
}

static void read_elf(GPtrArray *images, GBytes *content, Elf *elf)
{
    GElf_Ehdr header;
    size_t names, size = 0, base = (size_t)elf_getbase(elf);
    if (!gelf_getehdr(elf, &header) || !elf_rawfile(elf, &size) || base > g_bytes_get_size(content))
        return;
    size = MIN(size, g_bytes_get_size(content) - base);
    if (header.e_machine == EM_CUDA) {
        add_image(images, IMAGE_CUBIN, content, base, size);
        return;
    }
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr place;
        const char *name = gelf_getshdr(section, &place) ? elf_strptr(elf, names, place.sh_name) : NULL;
        if (!(streq(name, ".nv_fatbin") || streq(name, "__nv_relfatbin")) || place.sh_type == SHT_NOBITS)
            continue;
        if (place.sh_offset > size || place.sh_size > size - place.sh_offset)
            add_image(images, IMAGE_OTHER, content, base, size);
        else
            read_fatbins(images, content, base + place.sh_offset, base + place.sh_offset + place.sh_size);
    }
}

static void read_archive(GPtrArray *images, GBytes *content, Elf *archive)
{
    Elf_Cmd command = ELF_C_READ_MMAP;
    for (Elf *member; (member = elf_begin(-1, command, archive)); elf_end(member)) {
        read_elf(images, content, member);
        command = elf_next(member);
    }
}

GPtrArray *images_find(GBytes *content, const char *file_name)
{
    GPtrArray *images = g_ptr_array_new_with_free_func(image_free);
    size_t size;
    const char *data = g_bytes_get_data(content, &size);
    if (size < sizeof(FatbinHeader))
        return images;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)data, size);
    if (elf_kind(elf) == ELF_K_ELF)
        read_elf(images, content, elf);
    else if (elf_kind(elf) == ELF_K_AR)
        read_archive(images, content, elf);
    else if (memcmp(data, FATBIN_MAGIC, 4) == 0)
        read_fatbins(images, content, 0, size);
    else if (g_str_has_suffix(file_name, ".ptx") && memmem(data, size, ".target", strlen(".target")))
        add_image(images, IMAGE_PTX, content, 0, size);
    elf_end(elf);
    if (images->len == 0 && (g_str_has_suffix(file_name, ".cubin") || g_str_has_suffix(file_name, ".fatbin")))
        add_image(images, IMAGE_OTHER, content, 0, size);
    return images;
}

GBytes *image_unpack(const Image *image, GError **error)
{
    size_t stored_size, size = image->size_bytes;
    const char *stored = g_bytes_get_data(image->stored, &stored_size);
    if (image->kind == IMAGE_OTHER)
        return fail_null(error, ERROR_INPUT, "it is neither a cubin nor PTX");
    if (size == 0 || size > MAX_IMAGE_BYTES || stored_size > MAX_IMAGE_BYTES)
        return fail_null(error, ERROR_INPUT, "it is empty, or larger than 1 GiB");
    /* A copy is aligned, which a member of an archive is not. */
    if (image->packing == PACKING_NONE)
        return g_bytes_new(stored, size);
    g_autofree char *data = g_try_malloc(size);
    size_t unpacked = 0;
    if (data && image->packing == PACKING_ZSTD)
        unpacked = ZSTD_decompress(data, size, stored, stored_size);
    else if (data)
        unpacked = (size_t)LZ4_decompress_safe(stored, data, (int)stored_size, (int)size);
    if (unpacked != size)
        return fail_null(error, ERROR_INPUT, "it cannot be decompressed");
    return g_bytes_new_take(g_steal_pointer(&data), size);
}
