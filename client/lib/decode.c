/* This file reads the punctuation of objects and of their lists of records, and has jansson parse each other
 * value. So the largest tree is of one record, less its lists. */
#include "client/lib/decode.h"

typedef struct {
    const char *at, *end;
    GError *error; /* the first; only one of syntax ends the reading */
} Reader;

static char peek(Reader *reader)
{
    reader->at += strspn(reader->at, " \t\r\n");
    return *reader->at;
}

static bool take(Reader *reader, char mark)
{
    if (peek(reader) != mark)
        return false;
    reader->at++;
    return true;
}

static void give_up(Reader *reader, const char *why)
{
    reader->at = reader->end;
    if (!reader->error)
        fail(&reader->error, ERROR_FAILED, "%s", why);
}

static void expect(Reader *reader, char mark)
{
    if (!take(reader, mark))
        give_up(reader, "it is cut short, or is not JSON");
}

/* NULL if the text is not JSON. */
static json_t *read_value(Reader *reader)
{
    json_error_t place;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &place);
    if (value)
        reader->at += place.position;
    else
        give_up(reader, place.text);
    return value;
}

/* These move to an item of an array or an object, or past its end. `marks` is "[]" or "{}". */
static bool first_item(Reader *reader, const char *marks)
{
    expect(reader, marks[0]);
    return !take(reader, marks[1]);
}

static bool next_item(Reader *reader, const char *marks)
{
    if (take(reader, ','))
        return true;
    expect(reader, marks[1]);
    return false;
}

static char *read_key(Reader *reader)
{
    g_autoptr(json_t) key = read_value(reader);
    if (!json_is_string(key))
        give_up(reader, "a key is not a string");
    expect(reader, ':');
    return g_strdup(json_is_string(key) ? json_string_value(key) : "");
}

static const Member *find_list(const RecordType *type, const char *key)
{
    for (const Member *member = type->members; member->name; member++)
        if (member->kind == MEMBER_LIST && streq(member->key ? member->key : member->name, key))
            return member;
    return NULL;
}

static void *read_record(Reader *reader, const RecordType *type);

static GPtrArray *read_list(Reader *reader, const RecordType *type)
{
    GPtrArray *records = records_new(type);
    for (bool more = first_item(reader, "[]"); more; more = next_item(reader, "[]"))
        g_ptr_array_add(records, read_record(reader, type));
    return records;
}

/* Returns the object with its lists of records left empty. They go into `lists`, by Member. */
static json_t *read_object(Reader *reader, const RecordType *type, GHashTable *lists)
{
    json_t *object = json_object();
    for (bool more = first_item(reader, "{}"); more; more = next_item(reader, "{}")) {
        g_autofree char *key = read_key(reader);
        if (json_object_get(object, key))
            give_up(reader, "a key is repeated");
        const Member *list = peek(reader) == '[' ? find_list(type, key) : NULL;
        if (list)
            g_hash_table_insert(lists, (void *)list, read_list(reader, list->type()));
        json_object_set_new(object, key, list ? json_array() : read_value(reader));
    }
    return object;
}

static void *read_record(Reader *reader, const RecordType *type)
{
    g_autoptr(GHashTable) lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(json_t) json = peek(reader) == '{' ? read_object(reader, type, lists) : read_value(reader);
    char *record = reader->error ? NULL : record_from_json(type, json, &reader->error);
    for (const Member *member = type->members; record && member->name; member++) {
        void *list;
        if (g_hash_table_steal_extended(lists, member, NULL, &list))
            g_ptr_array_extend_and_steal(*(GPtrArray **)(record + member->offset), list);
    }
    return record;
}

void *decode_member(const char *text, const char *member, const RecordType *type, json_t *others,
                    GError **error)
{
    Reader reader = { text, text + strlen(text), NULL };
    void *record = NULL;
    for (bool more = first_item(&reader, "{}"); more; more = next_item(&reader, "{}")) {
        g_autofree char *key = read_key(&reader);
        if (streq(key, member) && !record)
            record = read_record(&reader, type);
        else
            json_object_set_new(others, key, read_value(&reader));
    }
    if (peek(&reader))
        give_up(&reader, "there is text after its end");
    g_autoptr(GError) problem = reader.error;
    if (record && !problem)
        return record;
    record_free(type, record);
    return fail_null(error, ERROR_FAILED, "the daemon's %s makes no sense: %s", member,
                     problem ? problem->message : "there is none");
}
