#include "schema/util/json.h"

#include <math.h>

#include "schema/util/fs.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    EACH(const char, text, texts)
        json_array_append_new(array, json_text(text));
    return array;
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

void json_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void json_append_printf(json_t *array, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    json_array_append_new(array, json_text(text));
}

bool json_append_once(json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (streq(json_text_at(array, i), text))
            return false;
    return json_array_append_new(array, json_text(text)) == 0;
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *json_get_text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);
    return text ? text : fallback;
}

const char *json_text_at(const json_t *array, size_t index)
{
    return json_string_value(json_array_get(array, index));
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

json_t *json_ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_ensure_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

char *json_to_line(const json_t *value)
{
    /* 15 digits print 1.1 as 1.1, and exceed the precision of any measurement. */
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

void json_quote(GString *out, const char *text, size_t size)
{
    g_autofree char *valid =
        g_utf8_validate_len(text, size, NULL) ? NULL : g_utf8_make_valid(text, (gssize)size);
    const char *at = valid ? valid : text, *end = at + (valid ? strlen(valid) : size);
    g_string_append_c(out, '"');
    for (; at < end; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        if ((guchar)*at < ' ')
            g_string_append_printf(out, "\\u%04x", *at);
        else
            g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}

json_t *json_read_file(const char *path, GError **error)
{
    json_error_t problem;
    json_t *value = json_load_file(path, 0, &problem);
    return value ? value : fail_null(error, ERROR_FAILED, "%s: %s", path, problem.text);
}

bool json_write_file(const char *path, const json_t *value, GError **error)
{
    g_autofree char *line = json_to_line(value);
    return fs_write(path, line, strlen(line), error);
}

const char **json_keys(const json_t *object)
{
    const char **keys = g_new0(const char *, json_object_size(object) + 1);
    size_t count = 0;
    for (void *at = json_object_iter((json_t *)object); at; at = json_object_iter_next((json_t *)object, at))
        keys[count++] = json_object_iter_key(at);
    return keys;
}
