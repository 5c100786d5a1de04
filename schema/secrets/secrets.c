/* Output gets cut short, wrapped and quoted, so a long secret is looked for by each piece of PIECE_BYTES. */
#include "schema/secrets/secrets.h"

enum { LEAST_BYTES = 4, DISTINCT_BYTES = 8, PIECE_BYTES = 12 };

struct Secrets {
    json_t *list;
    GHashTable *pieces;      /* the Certainty of each piece's digest */
    GHashTable *short_forms; /* and of each form that is shorter than a piece */
};

Secrets *secrets_new(void)
{
    Secrets *secrets = g_new(Secrets, 1);
    *secrets = (Secrets){ json_object(), g_hash_table_new(NULL, NULL),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return secrets;
}

void secrets_free(Secrets *secrets)
{
    if (!secrets)
        return;
    json_decref(secrets->list);
    g_hash_table_unref(secrets->pieces);
    g_hash_table_unref(secrets->short_forms);
    g_free(secrets);
}

static void *digest_of_piece(const char *piece)
{
    uint64_t head, tail;
    memcpy(&head, piece, sizeof head);
    memcpy(&tail, piece + PIECE_BYTES - sizeof tail, sizeof tail);
    uint64_t mixed = head * UINT64_C(0x9e3779b97f4a7c15) + tail * UINT64_C(0xc2b2ae3d27d4eb4f);
    return GSIZE_TO_POINTER(mixed ^ (mixed >> 32));
}

static Certainty certainty_in(GHashTable *table, const void *key)
{
    return (Certainty)GPOINTER_TO_INT(g_hash_table_lookup(table, key));
}

static void add_form(Secrets *secrets, const char *form, Certainty certainty)
{
    size_t size = form ? strlen(form) : 0;
    if (size >= LEAST_BYTES && size < PIECE_BYTES && certainty_in(secrets->short_forms, form) < certainty)
        g_hash_table_insert(secrets->short_forms, g_strdup(form), GINT_TO_POINTER(certainty));
    for (size_t at = 0; at + PIECE_BYTES <= size; at++)
        if (certainty_in(secrets->pieces, digest_of_piece(form + at)) < certainty)
            g_hash_table_insert(secrets->pieces, digest_of_piece(form + at), GINT_TO_POINTER(certainty));
}

/* Inside a longer text, a secret starts at any of three places in a group of base64. */
static void add_base64(Secrets *secrets, const char *secret, Certainty certainty)
{
    size_t size = strlen(secret);
    g_autofree char *alone = g_base64_encode((const guchar *)secret, size);
    add_form(secrets, alone, certainty);
    for (size_t shift = 0; shift < 3; shift++) {
        g_autofree char *shifted = g_strconcat(&"  "[2 - shift], secret, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)shifted, shift + size);
        encoded[(shift + size) * 4 / 3] = '\0';
        const char *own = encoded + (shift * 4 + 2) / 3;
        if (strlen(own) >= DISTINCT_BYTES)
            add_form(secrets, own, certainty);
    }
}

/* In one case throughout, as tools spell names and hosts, and in hexadecimal. A short word is left alone,
 * since a password of `pass` is not in "PASS". */
static void add_respellings(Secrets *secrets, const char *secret, Certainty certainty)
{
    if (strlen(secret) < DISTINCT_BYTES)
        return;
    g_autoptr(GString) hexadecimal = g_string_new(NULL);
    for (const char *c = secret; *c; c++)
        g_string_append_printf(hexadecimal, "%02x", (unsigned char)*c);
    const char *spellings[] = { secret, hexadecimal->str };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *upper = g_ascii_strup(spellings[i], -1);
        g_autofree char *lower = g_ascii_strdown(spellings[i], -1);
        add_form(secrets, upper, certainty);
        add_form(secrets, lower, certainty);
    }
}

void secrets_add(Secrets *secrets, const char *secret, Certainty certainty)
{
    if (strlen(secret) < LEAST_BYTES || streq(secret, WITHHELD) ||
        json_get_int(secrets->list, secret) >= certainty)
        return;
    json_set_int(secrets->list, secret, certainty);
    g_autofree char *escaped = g_uri_escape_string(secret, NULL, false);
    g_autofree char *unescaped = g_uri_unescape_string(secret, NULL);
    g_autoptr(GString) quoted = g_string_new(NULL);
    json_quote(quoted, secret, strlen(secret));
    g_string_truncate(quoted, quoted->len - 1);
    const char *forms[] = { secret, escaped, unescaped, quoted->str + 1 };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        add_form(secrets, forms[i], certainty);
    add_base64(secrets, secret, certainty);
    add_respellings(secrets, secret, certainty);
}

const json_t *secrets_list(const Secrets *secrets)
{
    return secrets->list;
}

void secrets_add_list(Secrets *secrets, const json_t *list)
{
    const char *secret;
    json_t *certainty;
    json_object_foreach((json_t *)list, secret, certainty)
        secrets_add(secrets, secret, (Certainty)json_integer_value(certainty));
}

/* Which bytes of a text are to go. */
typedef struct {
    const char *text;
    size_t size;
    bool *hidden; /* NULL while there are none */
} Cover;

static void hide(Cover *cover, size_t start, size_t size)
{
    if (!cover->hidden)
        cover->hidden = g_new0(bool, cover->size);
    memset(cover->hidden + start, true, size);
}

/* A password of `test` is not in "pytest", nor one of `1234` in "0.1234". */
static bool stands_alone(const Cover *cover, size_t start, size_t end)
{
    const char *text = cover->text;
    bool in_fraction = start > 1 && text[start - 1] == '.' && g_ascii_isdigit(text[start - 2]);
    return !in_fraction && (start == 0 || !g_ascii_isalnum(text[start - 1])) &&
           (end == cover->size || !g_ascii_isalnum(text[end]));
}

static void hide_short_form(Cover *cover, const char *form)
{
    size_t size = strlen(form), at = 0;
    for (const char *found; (found = memmem(cover->text + at, cover->size - at, form, size)); at++) {
        at = (size_t)(found - cover->text);
        if (size >= DISTINCT_BYTES || stands_alone(cover, at, at + size))
            hide(cover, at, size);
    }
}

static void hide_known(Cover *cover, const Secrets *secrets, bool in_name)
{
    Certainty least = in_name ? SECRET_CERTAIN : SECRET_SUSPECTED;
    if (!secrets || json_object_size(secrets->list) == 0)
        return;
    for (size_t at = 0; at + PIECE_BYTES <= cover->size; at++)
        if (certainty_in(secrets->pieces, digest_of_piece(cover->text + at)) >= least)
            hide(cover, at, PIECE_BYTES);
    GHashTableIter forms;
    g_hash_table_iter_init(&forms, secrets->short_forms);
    for (void *form, *certainty; g_hash_table_iter_next(&forms, &form, &certainty);) {
        /* A case called `postgres` is not made from a password that happens to be the same. */
        bool is_word =
            strspn(form, G_CSET_a_2_z) == strlen(form) || strspn(form, G_CSET_DIGITS) == strlen(form);
        if ((Certainty)GPOINTER_TO_INT(certainty) >= least && !(in_name && is_word))
            hide_short_form(cover, form);
    }
}

static void hide_shapes(Cover *cover)
{
    g_autoptr(GArray) spans = shapes_find(cover->text, cover->size);
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        if (!span->is_reference)
            hide(cover, span->start, span->size);
    }
}

/* NULL if there is nothing to mask. */
static GString *masked(const Secrets *secrets, const char *text, size_t size, bool is_name)
{
    Cover cover = { text, size, NULL };
    hide_known(&cover, secrets, is_name);
    if (!is_name && size >= DISTINCT_BYTES)
        hide_shapes(&cover);
    g_autofree bool *hidden = cover.hidden;
    if (!hidden)
        return NULL;
    GString *result = g_string_sized_new(size);
    for (size_t at = 0; at < size; at++) {
        if (!hidden[at])
            g_string_append_c(result, text[at]);
        else if (at == 0 || !hidden[at - 1])
            g_string_append(result, WITHHELD);
    }
    return result;
}

bool secrets_mask_bytes(const Secrets *secrets, GString *bytes)
{
    g_autoptr(GString) result = masked(secrets, bytes->str, bytes->len, false);
    if (result)
        g_string_append_len(g_string_truncate(bytes, 0), result->str, (gssize)result->len);
    return result != NULL;
}

static char *mask_text(const Secrets *secrets, const char *text, bool is_name)
{
    g_autoptr(GString) result = text ? masked(secrets, text, strlen(text), is_name) : NULL;
    return result ? g_utf8_make_valid(result->str, -1) : g_strdup(text);
}

char *secrets_mask(const Secrets *secrets, const char *text)
{
    return mask_text(secrets, text, false);
}

char *secrets_mask_name(const Secrets *secrets, const char *name)
{
    return mask_text(secrets, name, true);
}

const char *secrets_publish(const Secrets *secrets, const char *name, const char *value)
{
    g_autoptr(GString) result = masked(secrets, value, strlen(value), false);
    return !result && shapes_is_setting(name, value) ? value : WITHHELD;
}

typedef enum { ROLE_TEXT, ROLE_NAME, ROLE_VARIABLE } Role;

static bool mask_string(const Secrets *secrets, json_t *string, const char *key, Role role)
{
    const char *text = json_string_value(string);
    bool goes_whole = role == ROLE_VARIABLE ? !streq(secrets_publish(secrets, key, text), text)
                                            : role == ROLE_TEXT && shapes_is_credible(text, strlen(text)) &&
                                                  shapes_name(key) == NAME_SECRET;
    g_autofree char *result = goes_whole ? g_strdup(WITHHELD) : mask_text(secrets, text, role == ROLE_NAME);
    if (streq(result, text))
        return false;
    json_string_set(string, result);
    return true;
}

static Role role_within(const char *key, Role outer)
{
    /* Names, and the words of our own that code branches on. */
    static const char *const naming[] = { "name",    "benchmark", "axes",   "case",   "target",
                                          "variant", "ref",       "type",   "stage",  "step",
                                          "status",  "gate",      "parity", "cause",  "baseline_parity",
                                          "verdict", "method",    "device", "metric", "revision",
                                          "better",  "role",      NULL };
    if (outer != ROLE_TEXT)
        return outer;
    if (streq(key, "variables"))
        return ROLE_VARIABLE;
    return g_strv_contains(naming, key) ? ROLE_NAME : ROLE_TEXT;
}

static bool mask_value(const Secrets *secrets, json_t *value, const char *key, Role role)
{
    if (json_is_string(value))
        return mask_string(secrets, value, key, role);
    bool changed = false;
    for (size_t i = 0; i < json_array_size(value); i++)
        changed |= mask_value(secrets, json_array_get(value, i), key, role);
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member) {
        bool is_section = json_is_object(member) && !streq(name, "axes") && !streq(name, "variables");
        if (!json_is_number(member))
            changed |= mask_value(secrets, member, name, is_section ? role : role_within(name, role));
    }
    return changed;
}

bool secrets_mask_json(const Secrets *secrets, json_t *value)
{
    return mask_value(secrets, value, "", ROLE_TEXT);
}
