/* A product is a file that the reference writes in each of two runs, with the same content. That leaves out
 * what is written only once, as caches and build trees are, and most logs. The reference's worker saves the
 * list for all others, so only it has to walk the folder. */
#include "daemon/worker/products.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/worker/channel.h"
#include "daemon/worker/digest.h"
#include "daemon/worker/emit.h"

/* Outcomes are kept on disk for the whole job, so a larger file is compared by its checksum. */
enum { MAX_COPIED_BYTES = 64 << 20, OPEN_FOLDERS = 32, TICK_NS = 10000000 };

typedef struct {
    char *name;
    int64_t stamp_ns; /* when it last changed before the latest call; 0 if it was not there */
    bool made;        /* it was not there before the first call */
    uint64_t digest;
} Product;

typedef struct {
    Product *items;
    size_t count;
} Products;

static Products products, earlier;
static bool may_remove;

static void append(Products *list, const char *name, int64_t stamp_ns, bool made)
{
    if ((list->count & (list->count - 1)) == 0)
        list->items = channel_require_memory(reallocarray(list->items, 2 * list->count + 1, sizeof(Product)));
    list->items[list->count++] = (Product){ channel_require_memory(strdup(name)), stamp_ns, made, 0 };
}

static void empty(Products *list)
{
    while (list->count)
        free(list->items[--list->count].name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Product *)a)->name, ((const Product *)b)->name);
}

static int64_t stamp_of(const struct stat *status)
{
    return status->st_ctim.tv_sec * INT64_C(1000000000) + status->st_ctim.tv_nsec;
}

/* Files are stamped by a clock that moves in ticks, and a write in the same tick would not show. */
static void outwait(int64_t stamp_ns)
{
    if (llabs(clock_ns(CLOCK_REALTIME) - stamp_ns) < TICK_NS)
        nanosleep(&(struct timespec){ 0, TICK_NS }, NULL);
}

static void stamp_all(const Products *list)
{
    int64_t newest_ns = 0;
    for (Product *product = list->items; product < list->items + list->count; product++) {
        struct stat status;
        product->stamp_ns = stat(product->name, &status) == 0 ? stamp_of(&status) : 0;
        newest_ns = product->stamp_ns > newest_ns ? product->stamp_ns : newest_ns;
    }
    outwait(newest_ns);
}

/* -1 unless the latest call wrote it. */
static int open_written(const Product *product)
{
    struct stat status;
    if (stat(product->name, &status) < 0 || !S_ISREG(status.st_mode) ||
        stamp_of(&status) == product->stamp_ns)
        return -1;
    return open(product->name, O_RDONLY | O_CLOEXEC);
}

static bool is_passed_over(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return *name == '.' || strcmp(name, "__pycache__") == 0 || (suffix && strcmp(suffix, ".log") == 0);
}

static Products *walked;

static int visit(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (place->level > 0 && is_passed_over(path + place->base))
        return FTW_SKIP_SUBTREE;
    if (type == FTW_F && S_ISREG(status->st_mode))
        append(walked, path + strlen("./"), stamp_of(status), false);
    return FTW_CONTINUE;
}

static void walk(Products *list)
{
    empty(list);
    walked = list;
    if (nftw(".", visit, OPEN_FOLDERS, FTW_PHYS | FTW_ACTIONRETVAL) < 0)
        channel_abort("cannot list the command's folder: %s", strerror(errno));
    if (list->count)
        qsort(list->items, list->count, sizeof(Product), by_name);
}

void products_look(void)
{
    walk(&earlier);
    stamp_all(&earlier);
}

/* Two revisions' programs are meant to differ. */
static bool is_program(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Keeps those that the latest call wrote. With `changed`, only if their content is as before. */
static void keep_written(char *changed)
{
    size_t kept = 0;
    for (Product *product = products.items; product < products.items + products.count; product++) {
        int fd = open_written(product);
        bool keep = fd >= 0 && !is_program(fd);
        uint64_t digest = keep ? digest_add_file(0, fd) : 0;
        if (keep && changed && digest != product->digest) {
            snprintf(changed, PATH_MAX, "%s", product->name);
            keep = false;
        }
        product->digest = digest;
        if (keep)
            products.items[kept++] = *product;
        else
            free(product->name);
        if (fd >= 0)
            close(fd);
    }
    products.count = kept;
}

bool products_find(void)
{
    walk(&products);
    for (Product *product = products.items; product < products.items + products.count; product++) {
        const Product *before =
            earlier.count ? bsearch(product, earlier.items, earlier.count, sizeof(Product), by_name) : NULL;
        product->stamp_ns = before ? before->stamp_ns : 0;
        product->made = !before;
    }
    empty(&earlier);
    keep_written(NULL);
    stamp_all(&products);
    return products.count > 0;
}

const char *products_confirm(void)
{
    static char changed[PATH_MAX];
    *changed = '\0';
    keep_written(changed);
    return *changed ? changed : NULL;
}

/* Each entry is + for a file that was made or = for another, then its name and a zero byte. */
void products_save(const char *list_path)
{
    FILE *file = emit_open(list_path);
    for (const Product *product = products.items; product < products.items + products.count; product++)
        fprintf(file, "%c%s%c", product->made ? '+' : '=', product->name, '\0');
    emit_close(file);
}

bool products_load(const char *list_path, bool removable)
{
    empty(&products);
    may_remove = removable;
    FILE *file = fopen(list_path, "re");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', file) > 1)
        append(&products, entry + 1, 0, *entry == '+');
    free(entry);
    fclose(file);
    return true;
}

size_t products_count(void)
{
    return products.count;
}

void products_clear(void)
{
    for (const Product *product = products.items; product < products.items + products.count; product++)
        if (may_remove && product->made)
            unlink(product->name);
    stamp_all(&products);
}

uint64_t products_digest(uint64_t digest)
{
    for (const Product *product = products.items; product < products.items + products.count; product++) {
        int fd = open_written(product);
        digest = digest_add(digest, fd >= 0 ? "+" : "-", 1);
        if (fd < 0)
            continue;
        digest = digest_add_file(digest, fd);
        close(fd);
    }
    return digest;
}

/* Each variant has a folder of its own, so a file that names it is given "." in its place. */
static void emit_content(FILE *file, int fd, size_t size_bytes)
{
    char *content = channel_require_memory(malloc(size_bytes + 1));
    char *folder = channel_require_memory(getcwd(NULL, 0));
    ssize_t got = pread(fd, content, size_bytes, 0);
    char *kept = content, *next = content, *end = content + (got > 0 ? got : 0), *found;
    while ((found = memmem(next, (size_t)(end - next), folder, strlen(folder)))) {
        kept = (char *)memmove(kept, next, (size_t)(found - next)) + (found - next);
        *kept++ = '.';
        next = found + strlen(folder);
    }
    memmove(kept, next, (size_t)(end - next));
    emit_sized_text(file, content, (size_t)(kept - content + (end - next)));
    free(folder);
    free(content);
}

static void emit_product(FILE *file, int fd)
{
    off_t size_bytes = lseek(fd, 0, SEEK_END);
    if (size_bytes <= MAX_COPIED_BYTES) {
        emit_content(file, fd, (size_t)size_bytes);
        return;
    }
    char summary[80];
    snprintf(summary, sizeof summary, "%jd bytes with checksum %016" PRIx64, (intmax_t)size_bytes,
             digest_add_file(0, fd));
    emit_text(file, summary);
}

void products_emit(FILE *file)
{
    for (const Product *product = products.items; product < products.items + products.count; product++) {
        char label[PATH_MAX + 8];
        snprintf(label, sizeof label, "file %s", product->name);
        emit_text(file, label);
        int fd = open_written(product);
        if (fd < 0) {
            emit_none(file);
            continue;
        }
        emit_product(file, fd);
        close(fd);
    }
}
