/* libmatrix-jit.so, an auditor of the loader (rtld-audit(7)): counts what NVRTC and nvJitLink build.
 *
 * Bindings reach those by dlopen() and dlsym(), which a preloaded library does not see, and la_symbind()
 * misses code that was built with -fno-plt. So as the loader maps one of them, and before anything has looked
 * it up, the entry in its symbol table is pointed at a stand-in. */
#include "daemon/worker/jit.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* nvrtcCompileProgram() takes three arguments, and nvJitLinkComplete() the first of them. */
typedef int Build(void *subject, int n_options, const char *const *options);

/* A process may hold several releases of each library, each with several names for the function. */
#define SLOTS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { N_SLOTS = 16 };

static struct {
    Build *real;
    const uintptr_t *cookie; /* of its library; NULL if the slot is free */
} slots[N_SLOTS];
static char *log_path;
/* One name may be a call of another, and a link may compile. */
static __thread bool is_building;

static int build(int slot, void *subject, int n_options, const char *const *options)
{
    if (is_building)
        return slots[slot].real(subject, n_options, options);
    int fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0) {
        (void)!write(fd, "n", 1);
        close(fd);
    }
    is_building = true;
    int status = slots[slot].real(subject, n_options, options);
    is_building = false;
    return status;
}

#define DEFINE(slot)                                                                                         \
    static int stand_in_##slot(void *subject, int n_options, const char *const *options)                     \
    {                                                                                                        \
        return build(slot, subject, n_options, options);                                                     \
    }
#define ENTRY(slot) stand_in_##slot,
SLOTS(DEFINE)
static Build *const stand_ins[N_SLOTS] = { SLOTS(ENTRY) };

/* nvJitLink.h renames its functions by release, as to __nvJitLinkComplete_13_0. */
static bool is_build(const char *name)
{
    static const char versioned[] = "__nvJitLinkComplete_";
    return strcmp(name, "nvrtcCompileProgram") == 0 || strcmp(name, "nvJitLinkComplete") == 0 ||
           strncmp(name, versioned, sizeof versioned - 1) == 0;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as numbers

/* The loader has made these addresses absolute. */
static void *find_table(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (void *)entry->d_un.d_ptr;
    return NULL;
}

static void redirect(const struct link_map *map, ElfW(Sym) * symbol, const uintptr_t *cookie)
{
    int slot = 0;
    while (slot < N_SLOTS && slots[slot].cookie)
        slot++;
    char *page = (char *)((uintptr_t)&symbol->st_value & -(uintptr_t)getpagesize());
    if (slot == N_SLOTS || mprotect(page, 1, PROT_READ | PROT_WRITE) < 0)
        return;
    slots[slot].real = (Build *)(map->l_addr + symbol->st_value);
    slots[slot].cookie = cookie;
    symbol->st_value = (uintptr_t)stand_ins[slot] - map->l_addr;
    mprotect(page, 1, PROT_READ | PROT_EXEC); /* older linkers put code on the same page */
}

// NOLINTEND(performance-no-int-to-ptr)

/* Only the hash tables say how many symbols there are. In GNU's, the last ends the chain that starts last. */
static size_t count_symbols(const struct link_map *map)
{
    const uint32_t *plain = find_table(map, DT_HASH), *gnu = find_table(map, DT_GNU_HASH);
    if (!gnu)
        return plain ? plain[1] : 0;
    uint32_t n_buckets = gnu[0], first_hashed = gnu[1], last = 0;
    const uint32_t *buckets = gnu + 4 + gnu[2] * (sizeof(ElfW(Addr)) / sizeof *gnu);
    for (uint32_t i = 0; i < n_buckets; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first_hashed)
        return 0;
    while (!(buckets[n_buckets + last - first_hashed] & 1))
        last++;
    return last + 1;
}

EXPORT unsigned la_version(unsigned version)
{
    const char *path = getenv(JIT_LOG_VARIABLE);
    log_path = path ? strdup(path) : NULL;
    return log_path ? version : 0;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t name_space, uintptr_t *cookie)
{
    if (!strstr(map->l_name, "libnvrtc") && !strstr(map->l_name, "libnvJitLink"))
        return 0;
    ElfW(Sym) *symbols = find_table(map, DT_SYMTAB);
    const char *names = find_table(map, DT_STRTAB);
    for (size_t i = 0, count = count_symbols(map); i < count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && is_build(names + symbols[i].st_name))
            redirect(map, &symbols[i], cookie);
    return 0;
}

EXPORT unsigned la_objclose(uintptr_t *cookie)
{
    for (int slot = 0; slot < N_SLOTS; slot++)
        if (slots[slot].cookie == cookie)
            slots[slot].cookie = NULL;
    return 0;
}
