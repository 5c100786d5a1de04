#include "daemon/runner/passes/kernels/selection.h"

#include "schema/util/text.h"

/* Unpacked, of both builds together. */
static const double max_same_bytes = 32 << 20, max_differing_bytes = 1 << 30;
enum { MAX_NAMED_FILES = 5 };

typedef struct {
    const char *name;
    GPtrArray *differing[2], *same;
    double differing_bytes, same_bytes;
} File;

static void file_free(void *data)
{
    File *file = data;
    g_ptr_array_unref(file->differing[BEFORE]);
    g_ptr_array_unref(file->differing[AFTER]);
    g_ptr_array_unref(file->same);
    g_free(file);
}

static File *file_of(GPtrArray *files, GHashTable *by_name, const Piece *piece)
{
    File *file = g_hash_table_lookup(by_name, piece->file);
    if (file)
        return file;
    file = g_new(File, 1);
    *file = (File){ piece->file, { g_ptr_array_new(), g_ptr_array_new() }, g_ptr_array_new(), 0, 0 };
    g_ptr_array_add(files, file);
    g_hash_table_insert(by_name, (void *)piece->file, file);
    return file;
}

static bool are_same(const Image *a, const Image *b)
{
    return a->size_bytes == b->size_bytes && a->kind == b->kind && a->packing == b->packing &&
           streq(a->suffix, b->suffix) && g_bytes_equal(a->stored, b->stored);
}

/* Two builds of a file mostly have its pieces in one order, so the search goes on from the last that it
 * found. */
static void set_apart_the_same(File *file)
{
    GPtrArray *before = file->differing[BEFORE], *after = file->differing[AFTER];
    guint next = 0;
    EACH(Piece, piece, before) {
        for (guint tried = 0; tried < after->len; tried++) {
            guint position = (next + tried) % after->len;
            const Piece *other = after->pdata[position];
            if (!other || !are_same(piece->image, other->image))
                continue;
            g_ptr_array_add(file->same, piece);
            file->same_bytes += (double)piece->image->size_bytes;
            before->pdata[piece_index] = after->pdata[position] = NULL;
            next = position + 1;
            break;
        }
    }
    for (int which = BEFORE; which <= AFTER; which++)
        EACH(const Piece, piece, file->differing[which])
            file->differing_bytes += piece ? (double)piece->image->size_bytes : 0;
}

static int by_size(const void *a, const void *b)
{
    const File *first = *(File *const *)a, *second = *(File *const *)b;
    if (first->differing_bytes != second->differing_bytes)
        return first->differing_bytes < second->differing_bytes ? -1 : 1;
    return (first->same_bytes > second->same_bytes) - (first->same_bytes < second->same_bytes);
}

static GPtrArray *list_files(const BuildCode *baseline, const BuildCode *own)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(file_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Piece, piece, baseline->pieces)
        g_ptr_array_add(file_of(files, by_name, piece)->differing[BEFORE], piece);
    EACH(Piece, piece, own->pieces)
        g_ptr_array_add(file_of(files, by_name, piece)->differing[AFTER], piece);
    EACH(File, file, files)
        set_apart_the_same(file);
    g_ptr_array_sort(files, by_size);
    return files;
}

/* Returns why some could not be read; or NULL. */
static const char *read_differing(Selection *selection, const File *file, GStringChunk *names)
{
    const char *problem = NULL;
    for (int which = BEFORE; which <= AFTER; which++) {
        EACH(Piece, piece, file->differing[which]) {
            if (piece && piece_read(piece, names))
                g_ptr_array_add(selection->pieces[which], piece);
            else if (piece)
                problem = piece->problem;
        }
    }
    return problem;
}

static void select_differing(Selection *selection, const GPtrArray *files, bool thorough, GStringChunk *names,
                             GPtrArray *notes)
{
    double total_bytes = 0;
    int64_t unread = 0;
    EACH(const File, file, files) {
        total_bytes += file->differing_bytes;
        const char *problem = thorough || total_bytes <= max_differing_bytes
                                  ? read_differing(selection, file, names)
                                  : "over 1 GiB differs, which is read only for a limit in gate.max_increase";
        if (problem && ++unread <= MAX_NAMED_FILES)
            texts_printf(notes, "Code in %s differs, and was not compared: %s.", file->name, problem);
    }
    if (unread > MAX_NAMED_FILES)
        texts_printf(notes, "So does code in %" G_GINT64_FORMAT " more file%s.", unread - MAX_NAMED_FILES,
                     plural(unread - MAX_NAMED_FILES));
    selection->partial = unread > 0;
}

static void select_same(Selection *selection, const GPtrArray *files, GStringChunk *names, GPtrArray *notes)
{
    double read_bytes = 0, skipped_bytes = 0;
    int64_t skipped_files = 0;
    EACH(const File, file, files) {
        bool fits = read_bytes + file->same_bytes <= max_same_bytes, whole = true;
        read_bytes += fits ? file->same_bytes : 0;
        EACH(Piece, piece, file->same) {
            if (fits && piece_read(piece, names)) {
                g_ptr_array_add(selection->pieces[BEFORE], piece);
                g_ptr_array_add(selection->pieces[AFTER], piece);
            } else {
                skipped_bytes += (double)g_bytes_get_size(piece->image->stored);
                whole = false;
            }
        }
        skipped_files += !whole;
    }
    selection->skipped = skipped_files > 0;
    g_autofree char *size = text_quantity(skipped_bytes, "bytes");
    if (selection->skipped)
        texts_printf(notes,
                     "%s of code in %" G_GINT64_FORMAT
                     " file%s is the same byte for byte, and its kernels are not counted.",
                     size, skipped_files, plural(skipped_files));
}

Selection selection_make(const BuildCode *baseline, const BuildCode *own, bool thorough, GStringChunk *names,
                         GPtrArray *notes)
{
    Selection selection = { .pieces = { g_ptr_array_new(), g_ptr_array_new() } };
    g_autoptr(GPtrArray) files = list_files(baseline, own);
    select_differing(&selection, files, thorough, names, notes);
    select_same(&selection, files, names, notes);
    const char *unopened = own->unopened ? own->unopened : baseline->unopened;
    if (unopened && files->len) {
        texts_printf(notes, "There may be more code: %s.", unopened);
        selection.partial = true;
    }
    return selection;
}

void selection_clear(Selection *selection)
{
    g_ptr_array_unref(selection->pieces[BEFORE]);
    g_ptr_array_unref(selection->pieces[AFTER]);
}
