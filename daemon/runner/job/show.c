#include "daemon/runner/job/show.h"

#include <float.h>
#include <math.h>

#include "schema/matrix/workload.h"

static long double narrowed(long double number, size_t size_bytes)
{
    if (size_bytes <= sizeof(float))
        return (float)number;
    return size_bytes == sizeof(double) ? (double)number : number;
}

/* The fewest digits that tell this number from its neighbours. */
static void append_float(GString *text, long double number, size_t size_bytes)
{
    char digits[64];
    for (int precision = 6; precision <= LDBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*Lg", precision, number);
        if (narrowed(strtold(digits, NULL), size_bytes) == number)
            break;
    }
    g_string_append(text, isnan(number) ? "NaN" : digits);
}

char *show_element(const Value *array, size_t index)
{
    const ElementType *type = array->type;
    const char *bytes = array->data + index * type->size_bytes;
    long double real = value_number(array, index, 0), imaginary = value_number(array, index, 1);
    GString *text = g_string_new(NULL);
    if (type->kind == ELEMENT_BOOL && real <= 1)
        g_string_append(text, real != 0 ? "true" : "false");
    else if (value_is_floating(array))
        append_float(text, real, value_number_bytes(array));
    else
        g_string_printf(text, "%.0Lf", real);
    if (type->kind == ELEMENT_COMPLEX) {
        g_string_append(text, signbit(imaginary) ? "" : "+");
        append_float(text, imaginary, value_number_bytes(array));
        g_string_append_c(text, 'i');
    }
    size_t poisoned = 0;
    while (poisoned < type->size_bytes && bytes[poisoned] == MX_POISON)
        poisoned++;
    if (poisoned == type->size_bytes && poisoned > 1)
        g_string_append(text, " (never written)");
    return g_string_free(text, false);
}

/* What would not be seen, or is not UTF-8, is escaped. */
static void append_escaped(GString *text, const char *data, size_t size)
{
    size_t at = 0;
    while (at < MIN(size, SHOWN_BYTES)) {
        gunichar character = g_utf8_get_char_validated(data + at, (gssize)(size - at));
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(text, character);
            at = (size_t)(g_utf8_next_char(data + at) - data);
        } else {
            g_string_append_printf(text, "\\x%02x", (guchar)data[at++]);
        }
    }
    if (at < size)
        g_string_append(text, "...");
}

static char *show_text(const char *data, size_t size)
{
    GString *text = g_string_new("\"");
    append_escaped(text, data, size);
    return g_string_free(g_string_append_c(text, '"'), false);
}

static char *show_array(const Value *array)
{
    GString *text = g_string_new(array->type_name);
    for (size_t i = 0; i < array->dimensions; i++)
        g_string_append_printf(text, "[%zu]", value_extent(array, i));
    if (array->dimensions == 0 && array->count > 0) {
        g_autofree char *element = show_element(array, 0);
        g_string_append_printf(text, " %s", element);
    }
    return g_string_free(text, false);
}

static char *show_map(const Value *map)
{
    size_t index = value_find(map, "message", strlen("message"), 0);
    if (index == map->length)
        return g_strdup_printf("a map of %zu", map->length);
    Value message = value_entry(map, index);
    return show_value(&message);
}

static char *show_object(const Value *object)
{
    const Value *title = &object->items[OBJECT_TITLE], *content = &object->items[OBJECT_CONTENT];
    GString *text = g_string_new(NULL);
    append_escaped(text, title->data, title->size_bytes);
    if (content->kind == VALUE_TEXT)
        append_escaped(g_string_append_c(text, ' '), content->data, content->size_bytes);
    return g_string_free(text, false);
}

char *show_value(const Value *value)
{
    if (!value)
        return g_strdup("lacks it");
    switch (value->kind) {
    case VALUE_NONE:
        return g_strdup("none");
    case VALUE_TEXT:
    case VALUE_INTEGER:
        return show_text(value->data, value->size_bytes);
    case VALUE_BYTES:
        return g_strdup_printf("%zu bytes", value->size_bytes);
    case VALUE_ARRAY:
    case VALUE_SPARSE:
        return show_array(value);
    case VALUE_MAP:
        return show_map(value);
    case VALUE_OBJECT:
    case VALUE_LABELLED:
    case VALUE_CONVERTED:
        return show_object(value);
    default:
        return g_strdup_printf("a list of %zu", value->length);
    }
}

char *show_line(const Value *text, size_t start)
{
    if (start >= text->size_bytes)
        return g_strdup("ends here");
    const char *end = memchr(text->data + start, '\n', text->size_bytes - start);
    return show_text(text->data + start, end ? (size_t)(end - text->data) - start : text->size_bytes - start);
}

char *show_byte(const Value *bytes, size_t index)
{
    return index < bytes->size_bytes ? g_strdup_printf("0x%02x", (guchar)bytes->data[index])
                                     : g_strdup("ends here");
}

void show_index(GString *place, const Value *array, size_t index)
{
    size_t position = array->positions ? array->positions[index] : index, stride = 1;
    for (size_t i = 0; i < array->dimensions; i++)
        stride *= value_extent(array, i);
    for (size_t i = 0; i < array->dimensions; i++) {
        stride /= value_extent(array, i);
        g_string_append_printf(place, "[%zu]", position / stride % value_extent(array, i));
    }
}

void show_key(GString *place, const Value *key)
{
    const char *name = key->data;
    size_t size = key->size_bytes;
    if (size < strlen("<3>") || name[0] != '<' || name[size - 1] != '>') {
        append_escaped(g_string_append(place, "[\""), name, size);
        g_string_append(place, "\"]");
    } else if (name[1] == '.' || name[1] == '?' || name[1] == '~') {
        append_escaped(g_string_append_c(place, '.'), name + 2, size - 3);
    } else {
        append_escaped(g_string_append_c(place, '['), name + 1, size - 2);
        g_string_append_c(place, ']');
    }
}
