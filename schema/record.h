/* Records: structs that are also JSON objects, at the socket, in the journal and in the database.
 *
 * A record is declared once, as a list of its members, and DECLARE_RECORD() makes of that list both the
 * struct and the table from which it is read, written, copied and freed:
 *
 *     #define CHECK(X) X(BOOL, passed) X(TEXT, log, .sparse = true)
 *     DECLARE_RECORD(Check, check, CHECK)
 *
 * gives `Check`, check_new(), check_free(), check_copy(), check_to_json(), check_from_json(), check_type()
 * and g_autoptr(Check). A record owns all that it points to.
 *
 *     Member                          In C                    Empty    In JSON
 *     X(TEXT, name)                   char *                  NULL     a string, or null
 *     X(BOOL, name)                   bool                    false    a boolean
 *     X(MAYBE_BOOL, name)             Maybe                   UNKNOWN  a boolean, or null
 *     X(INT, name)                    int64_t                 0        an integer
 *     X(ID, name)                     int64_t                 0        an integer, or null
 *     X(MAYBE_INT, name)              int64_t                 NO_INT   an integer, or null
 *     X(NUMBER, name)                 double                  NaN      a number, or null
 *     X(WORD, name, Enum, words, E)   Enum                    E        its word; null if that is NULL
 *     X(INTS, name)                   GArray of int64_t       none     an array of integers
 *     X(TEXTS, name)                  GPtrArray of char       none     an array of strings
 *     X(PAIRS, name)                  GPtrArray of Pair       none     an object of strings
 *     X(RECORD, name, Type, prefix)   Type *                  NULL     an object, or null
 *     X(LIST, name, prefix)           GPtrArray of records    none     an array of objects
 *     X(MAP, name, prefix)            GPtrArray of records    none     an object, keyed by their first member
 *     X(JSON, name)                   json_t *                NULL     anything: facts of any shape
 *     X(REST, name)                   json_t *                NULL     the members that no other stands for
 *
 * In a MAP of records that have just two members, each key's value is the second member alone.
 *
 * A member that is absent or null is read as empty, one of another type is an ERROR_INPUT that names it, and
 * one that is not known is ignored. The options of `Member` may follow the arguments. */
#pragma once

#include <stddef.h>

#include "schema/util/json.h"
#include "schema/util/lists.h"

#define NO_INT INT64_MIN
typedef enum { MAYBE_UNKNOWN, MAYBE_NO, MAYBE_YES } Maybe;

typedef enum {
    MEMBER_TEXT,
    MEMBER_BOOL,
    MEMBER_MAYBE_BOOL,
    MEMBER_INT,
    MEMBER_ID,
    MEMBER_MAYBE_INT,
    MEMBER_NUMBER,
    MEMBER_WORD,
    MEMBER_INTS,
    MEMBER_TEXTS,
    MEMBER_PAIRS,
    MEMBER_RECORD,
    MEMBER_LIST,
    MEMBER_MAP,
    MEMBER_JSON,
    MEMBER_REST,
} MemberKind;

typedef struct RecordType RecordType;

typedef struct {
    MemberKind kind;
    const char *name;
    size_t offset;
    const char *const *words; /* they end with NULL, which the first may be too */
    int empty_word;
    const RecordType *(*type)(void);

    const char *key; /* in JSON, if it is not the name */
    bool sparse;     /* it is left out when it is empty */
    bool required;   /* it is an error for it to be absent or null */
    bool nullable;   /* a list that is absent is NULL, and is then left out */
    bool keeps_null; /* unless it has this too, and is null. In a JSON member, null is then not empty. */
    bool lenient;    /* a value that does not fit is read as empty */
} Member;

struct RecordType {
    size_t size;
    const Member *members; /* they end with one that has no name */
    GDestroyNotify free;
};

void *record_new(const RecordType *type);
void record_free(const RecordType *type, void *record);
void *record_copy(const RecordType *type, const void *record);
/* JSON's null for NULL. */
json_t *record_to_json(const RecordType *type, const void *record);
/* NULL `json` gives NULL and leaves `error` alone, so this can wrap a call that may have failed. */
void *record_from_json(const RecordType *type, const json_t *json, GError **error);
/* Lists of records. */
GPtrArray *records_new(const RecordType *type);
json_t *records_to_json(const RecordType *type, const GPtrArray *records);
GPtrArray *records_from_json(const RecordType *type, const json_t *json, GError **error);

// clang-format off
#define RECORD_FIELD(kind, ...) FIELD_##kind(__VA_ARGS__, );
#define FIELD_TEXT(id, ...) char *id
#define FIELD_BOOL(id, ...) bool id
#define FIELD_MAYBE_BOOL(id, ...) Maybe id
#define FIELD_INT(id, ...) int64_t id
#define FIELD_ID(id, ...) int64_t id
#define FIELD_MAYBE_INT(id, ...) int64_t id
#define FIELD_NUMBER(id, ...) double id
#define FIELD_WORD(id, Enum, ...) Enum id
#define FIELD_INTS(id, ...) GArray *id
#define FIELD_TEXTS(id, ...) GPtrArray *id
#define FIELD_PAIRS(id, ...) GPtrArray *id
#define FIELD_RECORD(id, Type, ...) Type *id
#define FIELD_LIST(id, ...) GPtrArray *id
#define FIELD_MAP(id, ...) GPtrArray *id
#define FIELD_JSON(id, ...) json_t *id
#define FIELD_REST(id, ...) json_t *id

#define RECORD_MEMBER(kind_, id, ...) \
    { .kind = MEMBER_##kind_, .name = #id, .offset = offsetof(Self, id), DETAIL_##kind_(__VA_ARGS__) },
#define DETAIL_TEXT(...) __VA_ARGS__
#define DETAIL_BOOL(...) __VA_ARGS__
#define DETAIL_MAYBE_BOOL(...) __VA_ARGS__
#define DETAIL_INT(...) __VA_ARGS__
#define DETAIL_ID(...) __VA_ARGS__
#define DETAIL_MAYBE_INT(...) __VA_ARGS__
#define DETAIL_NUMBER(...) __VA_ARGS__
#define DETAIL_WORD(Enum, names, empty, ...) .words = names, .empty_word = empty, __VA_ARGS__
#define DETAIL_INTS(...) __VA_ARGS__
#define DETAIL_TEXTS(...) __VA_ARGS__
#define DETAIL_PAIRS(...) __VA_ARGS__
#define DETAIL_RECORD(Type, prefix, ...) .type = prefix##_type, __VA_ARGS__
#define DETAIL_LIST(prefix, ...) .type = prefix##_type, __VA_ARGS__
#define DETAIL_MAP(prefix, ...) .type = prefix##_type, __VA_ARGS__
#define DETAIL_JSON(...) __VA_ARGS__
#define DETAIL_REST(...) __VA_ARGS__

#define DECLARE_RECORD(Type, prefix, MEMBERS)                                                                \
    typedef struct Type Type;                                                                                \
    struct Type { MEMBERS(RECORD_FIELD) };                                                                   \
    static inline const RecordType *prefix##_type(void);                                                     \
    G_GNUC_UNUSED static inline Type *prefix##_new(void)                                                     \
        { return record_new(prefix##_type()); }                                                              \
    static inline void prefix##_free(void *self)                                                             \
        { record_free(prefix##_type(), self); }                                                              \
    G_GNUC_UNUSED static inline Type *prefix##_copy(const Type *self)                                        \
        { return record_copy(prefix##_type(), self); }                                                       \
    G_GNUC_UNUSED static inline json_t *prefix##_to_json(const Type *self)                                   \
        { return record_to_json(prefix##_type(), self); }                                                    \
    G_GNUC_UNUSED static inline Type *prefix##_from_json(const json_t *json, GError **error)                 \
        { return record_from_json(prefix##_type(), json, error); }                                           \
    static inline const RecordType *prefix##_type(void)                                                      \
    {                                                                                                        \
        typedef Type Self;                                                                                   \
        static const Member members[] = { MEMBERS(RECORD_MEMBER) { 0 } };                                    \
        static const RecordType type = { sizeof(Self), members, prefix##_free };                             \
        return &type;                                                                                        \
    }                                                                                                        \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, prefix##_free)
// clang-format on
