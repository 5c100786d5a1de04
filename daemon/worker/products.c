/* A product is a file that the reference writes in each of two runs, and mostly alike. That leaves out caches
 * and build trees, which are written once, and logs. The reference's worker saves a list of all that it
 * changed, for the others. */
#include "daemon/worker/products.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/channel.h"
#include "daemon/worker/content.h"
#include "daemon/worker/digest.h"
#include "daemon/worker/emit.h"
#include "daemon/worker/folder.h"

typedef enum { ROLE_PRODUCT, ROLE_CACHE, ROLE_IGNORED } Role;

typedef struct {
    char *name, *path;
    Role role;
    bool made;        /* it was not there before the first call */
    char *omitted;    /* lines, for content_read() */
    uint64_t digest;  /* of a cache */
    int64_t stamp_ns; /* from before the latest call */
    Content first;    /* while the list is being made */
} File;

static File *files;
static size_t count;
static bool may_remove;

#define EACH_PRODUCT(file)                                                                                   \
    for (File *file = files; file < files + count; file++)                                                   \
        if (file->role == ROLE_PRODUCT)

static File *append(const char *name, const char *omitted)
{
    if ((count & (count - 1)) == 0)
        files = channel_require_memory(reallocarray(files, 2 * count + 1, sizeof *files));
    files[count] = (File){ .name = channel_require_memory(strdup(name)),
                           .path = folder_path_of(name),
                           .omitted = channel_require_memory(strdup(omitted)) };
    count++;
    return &files[count - 1];
}

static bool is_listed(const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(files[i].name, name) == 0)
            return true;
    return false;
}

static void stamp_all(void)
{
    int64_t newest_ns = 0;
    EACH_PRODUCT(file) {
        file->stamp_ns = folder_stamp_ns(file->path);
        newest_ns = file->stamp_ns > newest_ns ? file->stamp_ns : newest_ns;
    }
    folder_outwait(newest_ns);
}

/* It has no data unless the latest call wrote it. */
static Content read_written(const File *file)
{
    int64_t stamp_ns = folder_stamp_ns(file->path);
    return stamp_ns && stamp_ns != file->stamp_ns ? content_read(file->path, file->omitted) : (Content){ 0 };
}

/* Frees the content. */
static uint64_t digest_of(uint64_t digest, Content content)
{
    digest = content.data ? digest_add(digest, content.data, content.size_bytes) : ~digest;
    free(content.data);
    return digest;
}

/* Two revisions' programs are meant to differ. */
static void add_changed(const char *name, int64_t earlier_ns)
{
    File *file = append(name, "");
    file->made = !earlier_ns;
    file->first = content_read(file->path, "");
    if (file->first.data && !content_is_program(file->first))
        return;
    free(file->first.data);
    file->role = ROLE_IGNORED;
}

/* A file may be opened by several spellings. */
static void add_once(const char *name, int64_t earlier_ns)
{
    if (!is_listed(name))
        add_changed(name, earlier_ns);
}

/* Those that the second call added to are removed, for a third to write them afresh. */
static bool remove_appended(void)
{
    bool any = false;
    EACH_PRODUCT(file) {
        Content second = read_written(file);
        size_t size_bytes = file->first.size_bytes;
        bool has_grown = size_bytes && second.size_bytes > size_bytes &&
                         memcmp(second.data, file->first.data, size_bytes) == 0;
        if (may_remove && file->made && has_grown)
            any |= unlink(file->path) == 0;
        free(second.data);
    }
    return any;
}

/* Returns false if it changes too much. */
static bool assign_role(File *file)
{
    Content second = read_written(file);
    if (!second.data) {
        file->role = file->made ? ROLE_CACHE : ROLE_IGNORED;
        file->digest = digest_of(0, file->first);
        return true;
    }
    char *omitted = content_find_unsteady_lines(file->first, second);
    free(file->first.data);
    free(second.data);
    if (!omitted) {
        file->role = ROLE_IGNORED;
        return false;
    }
    free(file->omitted);
    file->omitted = omitted;
    return true;
}

/* Each entry ends with a zero byte, and its name comes after the first slash. */
static void save(const char *list_path)
{
    FILE *list = emit_open(list_path);
    for (const File *file = files; file < files + count; file++)
        fprintf(list, "%d %d %" PRIu64 "%s/%s%c", file->role, file->made, file->digest, file->omitted,
                file->name, '\0');
    emit_close(list);
}

const char *products_list(const char *list_path, void (*call)(void))
{
    const char *changing = NULL;
    folder_report_changes(add_changed);
    folder_report_elsewhere(add_once);
    stamp_all();
    if (products_count())
        call();
    if (remove_appended())
        call();
    EACH_PRODUCT(file) {
        if (!assign_role(file))
            changing = file->name;
    }
    save(list_path);
    return changing;
}

bool products_load(const char *list_path, bool removable)
{
    for (; count; count--) {
        free(files[count - 1].name);
        free(files[count - 1].path);
        free(files[count - 1].omitted);
    }
    may_remove = removable;
    FILE *list = fopen(list_path, "re");
    if (!list)
        return false;
    char *entry = NULL, *next;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', list) > 0 && strchr(entry, '/')) {
        char *slash = strchr(entry, '/');
        *slash = '\0';
        File *file = append(slash + 1, entry + strcspn(entry, ","));
        file->role = (Role)strtol(entry, &next, 10);
        file->made = strtol(next, &next, 10) != 0;
        file->digest = strtoull(next, NULL, 10);
    }
    free(entry);
    fclose(list);
    return true;
}

static struct {
    int64_t since_ns;
    char name[PATH_MAX];
} altered;

static void note_if_input(const char *name, int64_t earlier_ns)
{
    if (*altered.name || !earlier_ns || earlier_ns >= altered.since_ns || is_listed(name))
        return;
    Content content = content_read(name, "");
    if (!content_is_program(content))
        snprintf(altered.name, sizeof altered.name, "%s", name);
    free(content.data);
}

const char *products_find_altered_input(int64_t since_ns)
{
    altered.since_ns = since_ns;
    *altered.name = '\0';
    /* In the user's own tree, it may be the user who is at work. */
    if (may_remove)
        folder_report_changes(note_if_input);
    return *altered.name ? altered.name : NULL;
}

const char *products_find_unlike_cache(void)
{
    for (const File *file = files; file < files + count; file++)
        if (file->role == ROLE_CACHE && digest_of(0, content_read(file->path, "")) != file->digest)
            return file->name;
    return NULL;
}

size_t products_count(void)
{
    size_t products = 0;
    EACH_PRODUCT(file)
        products++;
    return products;
}

void products_clear(void)
{
    EACH_PRODUCT(file) {
        if (may_remove && file->made)
            unlink(file->path);
    }
    stamp_all();
}

uint64_t products_digest(uint64_t digest)
{
    EACH_PRODUCT(file)
        digest = digest_of(digest, read_written(file));
    return digest;
}

void products_emit(FILE *outcome)
{
    EACH_PRODUCT(file) {
        char label[PATH_MAX + 8];
        snprintf(label, sizeof label, "file %s", file->name);
        emit_text(outcome, label);
        Content content = read_written(file);
        if (content.data)
            emit_sized_text(outcome, content.data, content.size_bytes);
        else
            emit_none(outcome);
        free(content.data);
    }
}
