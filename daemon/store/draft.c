#include "daemon/store/draft.h"

struct Draft {
    GString *text;
    GString *closers; /* a bracket for each container that is open */
    bool follows;     /* the innermost has something in it */
};

Draft *draft_new(void)
{
    Draft *draft = g_new(Draft, 1);
    *draft = (Draft){ g_string_new(NULL), g_string_new(NULL), false };
    return draft;
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    g_string_free(draft->text, true);
    g_string_free(draft->closers, true);
    g_free(draft);
}

static void begin_value(Draft *draft, const char *key)
{
    if (draft->follows)
        g_string_append_c(draft->text, ',');
    if (key)
        g_string_append_printf(draft->text, "\"%s\":", key);
    draft->follows = true;
}

static void open_container(Draft *draft, const char *key, const char *brackets)
{
    begin_value(draft, key);
    g_string_append_c(draft->text, brackets[0]);
    g_string_append_c(draft->closers, brackets[1]);
    draft->follows = false;
}

void draft_open_object(Draft *draft, const char *key)
{
    open_container(draft, key, "{}");
}

void draft_open_array(Draft *draft, const char *key)
{
    open_container(draft, key, "[]");
}

void draft_add(Draft *draft, const char *key, const json_t *value)
{
    g_autofree char *line = json_to_line(value);
    begin_value(draft, key);
    g_string_append(draft->text, line);
}

void draft_extend(Draft *draft, const json_t *container)
{
    if (json_object_size(container) == 0 && json_array_size(container) == 0)
        return;
    g_autofree char *line = json_to_line(container);
    begin_value(draft, NULL);
    g_string_append_len(draft->text, line + 1, (gssize)strlen(line) - 2);
}

void draft_close(Draft *draft)
{
    size_t last = draft->closers->len - 1;
    g_string_append_c(draft->text, draft->closers->str[last]);
    g_string_truncate(draft->closers, last);
    draft->follows = true;
}

size_t draft_depth(const Draft *draft)
{
    return draft->closers->len;
}

size_t draft_size_bytes(const Draft *draft)
{
    return draft->text->len;
}

char *draft_take(Draft *draft)
{
    char *text = g_string_free(draft->text, false);
    draft->text = g_string_new(NULL);
    return text;
}
