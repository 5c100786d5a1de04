#include "schema/record.h"

#include <math.h>

/* What a member is in C. Its kind says which of these. */
typedef union {
    char *text;
    bool flag;
    int64_t integer;
    double number;
    int word;
    GArray *integers;
    GPtrArray *list;
    void *record;
    json_t *json;
} Value;

#define EACH_MEMBER(member, type) for (const Member *member = (type)->members; member->name; member++)

static size_t size_of(const Member *member)
{
    if (member->kind == MEMBER_BOOL)
        return sizeof(bool);
    if (member->kind == MEMBER_WORD || member->kind == MEMBER_MAYBE_BOOL)
        return sizeof(int);
    return member->kind >= MEMBER_INT && member->kind <= MEMBER_NUMBER ? sizeof(int64_t) : sizeof(void *);
}

static Value get(const void *record, const Member *member)
{
    Value value = { 0 };
    memcpy(&value, (const char *)record + member->offset, size_of(member));
    return value;
}

static void put(void *record, const Member *member, Value value)
{
    memcpy((char *)record + member->offset, &value, size_of(member));
}

static const char *key_of(const Member *member)
{
    return member->key ? member->key : member->name;
}

static bool is_list(const Member *member)
{
    return member->kind == MEMBER_TEXTS || member->kind == MEMBER_PAIRS || member->kind == MEMBER_LIST ||
           member->kind == MEMBER_MAP;
}

static GArray *integers_new(void)
{
    return g_array_new(false, false, sizeof(int64_t));
}

static GPtrArray *list_new(const Member *member)
{
    if (member->type)
        return records_new(member->type());
    return member->kind == MEMBER_TEXTS ? texts_new() : pairs_new();
}

static Value empty_value(const Member *member)
{
    if (is_list(member) && !member->nullable)
        return (Value){ .list = list_new(member) };
    if (member->kind == MEMBER_INTS && !member->nullable)
        return (Value){ .integers = integers_new() };
    if (member->kind == MEMBER_NUMBER)
        return (Value){ .number = NAN };
    if (member->kind == MEMBER_WORD)
        return (Value){ .word = member->empty_word };
    return (Value){ .integer = member->kind == MEMBER_MAYBE_INT ? NO_INT : 0 };
}

static bool is_empty(const Member *member, Value value)
{
    if (is_list(member))
        return !value.list || (value.list->len == 0 && !member->nullable);
    if (member->kind == MEMBER_INTS)
        return !value.integers || (value.integers->len == 0 && !member->nullable);
    if (member->kind == MEMBER_NUMBER)
        return !isfinite(value.number);
    if (member->kind == MEMBER_WORD)
        return value.word == member->empty_word;
    Value empty = empty_value(member);
    return memcmp(&value, &empty, size_of(member)) == 0;
}

void *record_new(const RecordType *type)
{
    void *record = g_malloc0(type->size);
    EACH_MEMBER(member, type)
        put(record, member, empty_value(member));
    return record;
}

GPtrArray *records_new(const RecordType *type)
{
    return g_ptr_array_new_with_free_func(type->free);
}

void record_free(const RecordType *type, void *record)
{
    if (!record)
        return;
    EACH_MEMBER(member, type) {
        Value value = get(record, member);
        if (is_list(member))
            g_clear_pointer(&value.list, g_ptr_array_unref);
        else if (member->kind == MEMBER_INTS)
            g_clear_pointer(&value.integers, g_array_unref);
        else if (member->kind == MEMBER_TEXT)
            g_free(value.text);
        else if (member->kind == MEMBER_RECORD)
            record_free(member->type(), value.record);
        else if (member->kind == MEMBER_JSON || member->kind == MEMBER_REST)
            json_decref(value.json);
    }
    g_free(record);
}

/* The member that stands for a whole entry of a map, or NULL. */
static const Member *sole_member(const RecordType *type)
{
    return type->members[2].name ? NULL : &type->members[1];
}

static json_t *write_members(const Member *first, const void *record);
static json_t *write_value(const Member *member, Value value);

static json_t *write_integers(const GArray *integers)
{
    json_t *json = json_array();
    for (guint i = 0; i < integers->len; i++)
        json_array_append_new(json, json_integer(g_array_index(integers, int64_t, i)));
    return json;
}

static json_t *write_list(const Member *member, const GPtrArray *list)
{
    if (member->kind == MEMBER_LIST)
        return records_to_json(member->type(), list);
    if (member->kind == MEMBER_TEXTS)
        return json_texts(list);
    json_t *json = json_object();
    EACH(const void, item, list) {
        g_autofree char *key = g_utf8_make_valid(*(char *const *)item, -1);
        const Member *sole = member->type ? sole_member(member->type()) : NULL;
        if (!member->type)
            json_set_text(json, key, ((const Pair *)item)->text);
        else if (sole)
            json_object_set_new(json, key, write_value(sole, get(item, sole)));
        else
            json_object_set_new(json, key, write_members(member->type()->members + 1, item));
    }
    return json;
}

static json_t *write_value(const Member *member, Value value)
{
    switch (member->kind) {
    case MEMBER_TEXT:
        return json_text(value.text);
    case MEMBER_BOOL:
        return json_boolean(value.flag);
    case MEMBER_MAYBE_BOOL:
        return value.word == MAYBE_UNKNOWN ? json_null() : json_boolean(value.word == MAYBE_YES);
    case MEMBER_INTS:
        return value.integers ? write_integers(value.integers) : json_null();
    case MEMBER_INT:
        return json_integer(value.integer);
    case MEMBER_ID:
    case MEMBER_MAYBE_INT:
        return is_empty(member, value) ? json_null() : json_integer(value.integer);
    case MEMBER_NUMBER:
        return json_finite(value.number);
    case MEMBER_WORD:
        return json_text(member->words[value.word]);
    case MEMBER_RECORD:
        return record_to_json(member->type(), value.record);
    case MEMBER_JSON:
    case MEMBER_REST:
        return value.json ? json_incref(value.json) : json_null();
    default:
        return value.list ? write_list(member, value.list) : json_null();
    }
}

static bool is_left_out(const Member *member, Value value)
{
    bool may_be = member->sparse || (member->nullable && !member->keeps_null);
    return may_be && is_empty(member, value);
}

static json_t *write_members(const Member *first, const void *record)
{
    json_t *json = json_object();
    for (const Member *member = first; member->name; member++) {
        Value value = get(record, member);
        if (member->kind == MEMBER_REST)
            json_object_update_missing(json, value.json);
        else if (!is_left_out(member, value))
            json_object_set_new_nocheck(json, key_of(member), write_value(member, value));
    }
    return json;
}

json_t *record_to_json(const RecordType *type, const void *record)
{
    return record ? write_members(type->members, record) : json_null();
}

json_t *records_to_json(const RecordType *type, const GPtrArray *records)
{
    json_t *json = json_array();
    EACH(const void, record, records)
        json_array_append_new(json, record_to_json(type, record));
    return json;
}

static int find_word(const Member *member, const char *word)
{
    for (int i = member->words[0] ? 0 : 1; member->words[i]; i++)
        if (streq(member->words[i], word))
            return i;
    return -1;
}

static bool holds_only(const json_t *json, json_type type)
{
    const char *key;
    const json_t *item;
    json_object_foreach((json_t *)json, key, item)
        if (json_typeof(item) != type)
            return false;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (json_typeof(json_array_get(json, i)) != type)
            return false;
    return true;
}

/* What the member must be, if `json` is not that. */
static const char *find_mismatch(const Member *member, const json_t *json)
{
    switch (member->kind) {
    case MEMBER_TEXT:
        return json_is_string(json) ? NULL : "a string";
    case MEMBER_BOOL:
    case MEMBER_MAYBE_BOOL:
        return json_is_boolean(json) ? NULL : "true or false";
    case MEMBER_INT:
    case MEMBER_ID:
    case MEMBER_MAYBE_INT:
        return json_is_integer(json) ? NULL : "an integer";
    case MEMBER_NUMBER:
        return json_is_number(json) ? NULL : "a number";
    case MEMBER_WORD:
        return find_word(member, json_string_value(json)) >= 0 ? NULL : "a word that this release knows";
    case MEMBER_INTS:
        return json_is_array(json) && holds_only(json, JSON_INTEGER) ? NULL : "an array of integers";
    case MEMBER_TEXTS:
        return json_is_array(json) && holds_only(json, JSON_STRING) ? NULL : "an array of strings";
    case MEMBER_PAIRS:
        return json_is_object(json) && holds_only(json, JSON_STRING) ? NULL : "an object of strings";
    case MEMBER_LIST:
        return json_is_array(json) ? NULL : "an array";
    case MEMBER_RECORD:
    case MEMBER_MAP:
        return json_is_object(json) ? NULL : "an object";
    default:
        return json ? NULL : "present";
    }
}

static bool read_members(const Member *first, void *record, const json_t *json, GError **error);
static bool read_member(const Member *member, const char *key, void *record, const json_t *json,
                        GError **error);

static GArray *read_integers(GArray *integers, const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        g_array_append_vals(integers, &(int64_t){ json_integer_value(json_array_get(json, i)) }, 1);
    return integers;
}

static bool read_item(const Member *member, GPtrArray *list, const char *key, const json_t *json,
                      GError **error)
{
    if (!member->type) {
        if (key)
            pairs_add(list, key, json_string_value(json));
        else
            texts_add(list, json_string_value(json));
        return true;
    }
    const RecordType *type = member->type();
    void *record = record_new(type);
    g_ptr_array_add(list, record);
    if (key)
        put(record, type->members, (Value){ .text = g_strdup(key) });
    if (key && sole_member(type))
        return read_member(sole_member(type), key, record, json, error);
    if (!json_is_object(json))
        return fail(error, ERROR_INPUT, "\"%s\" must hold objects", key_of(member));
    return read_members(key ? type->members + 1 : type->members, record, json, error);
}

static bool read_list(const Member *member, GPtrArray *list, const json_t *json, GError **error)
{
    const char *key;
    const json_t *item;
    json_object_foreach((json_t *)json, key, item)
        if (!read_item(member, list, key, item, error))
            return false;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!read_item(member, list, NULL, json_array_get(json, i), error))
            return false;
    return true;
}

/* `key` is the member's name in messages. */
static bool read_member(const Member *member, const char *key, void *record, const json_t *json,
                        GError **error)
{
    bool takes_null = member->kind == MEMBER_JSON && member->keeps_null;
    if ((!json || (json_is_null(json) && !takes_null)) && !member->required)
        return true;
    const char *expected = find_mismatch(member, json);
    if (expected)
        return member->lenient || fail(error, ERROR_INPUT, "\"%s\" must be %s", key, expected);
    Value value = get(record, member);
    if (is_list(member))
        value.list = value.list ? value.list : list_new(member);
    else if (member->kind == MEMBER_RECORD)
        value.record = record_new(member->type());
    else if (member->kind == MEMBER_TEXT)
        value.text = g_strdup(json_string_value(json));
    else if (member->kind == MEMBER_BOOL)
        value.flag = json_is_true(json);
    else if (member->kind == MEMBER_MAYBE_BOOL)
        value.word = json_is_true(json) ? MAYBE_YES : MAYBE_NO;
    else if (member->kind == MEMBER_INTS)
        value.integers = read_integers(value.integers ? value.integers : integers_new(), json);
    else if (member->kind == MEMBER_NUMBER)
        value.number = json_number_value(json);
    else if (member->kind == MEMBER_WORD)
        value.word = find_word(member, json_string_value(json));
    else if (member->kind == MEMBER_JSON)
        value.json = json_incref((json_t *)json);
    else
        value.integer = json_integer_value(json);
    put(record, member, value);
    if (member->kind == MEMBER_RECORD)
        return read_members(member->type()->members, value.record, json, error);
    return !is_list(member) || read_list(member, value.list, json, error);
}

static json_t *read_rest(const Member *first, const json_t *json)
{
    json_t *rest = json_copy((json_t *)json);
    for (const Member *member = first; member->name; member++)
        if (member->kind != MEMBER_REST)
            json_object_del(rest, key_of(member));
    return rest;
}

static bool read_members(const Member *first, void *record, const json_t *json, GError **error)
{
    for (const Member *member = first; member->name; member++) {
        if (member->kind == MEMBER_REST)
            put(record, member, (Value){ .json = read_rest(first, json) });
        else if (!read_member(member, key_of(member), record, json_object_get(json, key_of(member)), error))
            return false;
    }
    return true;
}

void *record_from_json(const RecordType *type, const json_t *json, GError **error)
{
    if (!json)
        return NULL;
    if (!json_is_object(json))
        return fail_null(error, ERROR_INPUT, "expected an object");
    void *record = record_new(type);
    if (read_members(type->members, record, json, error))
        return record;
    record_free(type, record);
    return NULL;
}

GPtrArray *records_from_json(const RecordType *type, const json_t *json, GError **error)
{
    if (!json)
        return NULL;
    if (!json_is_array(json))
        return fail_null(error, ERROR_INPUT, "expected an array");
    g_autoptr(GPtrArray) records = records_new(type);
    for (size_t i = 0; i < json_array_size(json); i++) {
        void *record = record_from_json(type, json_array_get(json, i), error);
        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return g_steal_pointer(&records);
}

void *record_copy(const RecordType *type, const void *record)
{
    if (!record)
        return NULL;
    g_autoptr(json_t) shared = record_to_json(type, record);
    g_autoptr(json_t) json = json_deep_copy(shared);
    g_autoptr(GError) error = NULL;
    void *copy = record_from_json(type, json, &error);
    g_assert_no_error(error);
    return copy;
}
