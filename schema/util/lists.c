#include "schema/util/lists.h"

GPtrArray *texts_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void texts_add(GPtrArray *texts, const char *text)
{
    g_ptr_array_add(texts, g_strdup(text));
}

void texts_printf(GPtrArray *texts, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(texts, g_strdup_vprintf(format, args));
    va_end(args);
}

bool texts_have(const GPtrArray *texts, const char *text)
{
    return text && g_ptr_array_find_with_equal_func((GPtrArray *)texts, text, g_str_equal, NULL);
}

bool texts_add_once(GPtrArray *texts, const char *text)
{
    if (texts_have(texts, text))
        return false;
    texts_add(texts, text);
    return true;
}

char *texts_join(const GPtrArray *texts, const char *separator)
{
    GString *joined = g_string_new(NULL);
    EACH(const char, text, texts)
        g_string_append_printf(joined, "%s%s", text_index ? separator : "", text);
    return g_string_free(joined, false);
}

static void pair_free(void *data)
{
    Pair *pair = data;
    g_free(pair->name);
    g_free(pair->text);
    g_free(pair);
}

GPtrArray *pairs_new(void)
{
    return g_ptr_array_new_with_free_func(pair_free);
}

void pairs_add(GPtrArray *pairs, const char *name, const char *text)
{
    Pair *pair = g_new(Pair, 1);
    *pair = (Pair){ g_strdup(name), g_strdup(text) };
    g_ptr_array_add(pairs, pair);
}

void pairs_set(GPtrArray *pairs, const char *name, const char *text)
{
    Pair *pair = list_find(pairs, name);
    if (pair)
        set_text(&pair->text, text);
    else
        pairs_add(pairs, name, text);
}

const char *pairs_get(const GPtrArray *pairs, const char *name)
{
    const Pair *pair = list_find(pairs, name);
    return pair ? pair->text : NULL;
}

void *list_find(const GPtrArray *list, const char *name)
{
    for (guint i = 0; list && i < list->len; i++)
        if (streq(*(char **)list->pdata[i], name))
            return list->pdata[i];
    return NULL;
}

const char **list_names(const GPtrArray *list)
{
    const char **names = g_new0(const char *, list->len + 1);
    EACH(char *, item, list)
        names[item_index] = *item;
    return names;
}
