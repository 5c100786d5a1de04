#include "daemon/runner/job/value.h"

#include <float.h>
#include <math.h>

G_STATIC_ASSERT(LDBL_MANT_DIG >= 64 && sizeof(long double) == 16);

bool value_has_elements(const Value *value)
{
    return value->kind == VALUE_ARRAY || value->kind == VALUE_SPARSE;
}

bool value_is_object(const Value *value)
{
    return value->kind == VALUE_OBJECT || value->kind == VALUE_LABELLED || value->kind == VALUE_CONVERTED;
}

bool value_is_sequence(const Value *value)
{
    switch (value->kind) {
    case VALUE_ARRAY:
        return value->dimensions > 0;
    case VALUE_LIST:
    case VALUE_LISTS:
    case VALUE_CHOICES:
    case VALUE_RECORDS:
        return true;
    default:
        return false;
    }
}

static Value slice(const Value *whole, size_t start, size_t length)
{
    Value part = *whole;
    part.length = length;
    switch (whole->kind) {
    case VALUE_ARRAY: {
        size_t row_count = whole->length ? whole->count / whole->length : 0;
        part.count = length * row_count;
        part.size_bytes = part.count * whole->type->size_bytes;
        part.data += start * row_count * whole->type->size_bytes;
        break;
    }
    case VALUE_LIST:
        part.items += start;
        break;
    case VALUE_LISTS:
        part.positions += start;
        break;
    case VALUE_CHOICES:
        part.data += start;
        part.positions += start;
        break;
    case VALUE_RECORDS:
        part.row += start;
        break;
    default:
        part.data += start;
        part.size_bytes = length;
    }
    return part;
}

static Value array_row(const Value *array, size_t index)
{
    Value row = slice(array, index, 1);
    row.dimensions--;
    if (row.dimensions > 0)
        row.length = *row.inner_shape++;
    return row;
}

static Value stored_item(const Value *container, size_t index)
{
    return container->is_row ? value_item(&container->items[index], container->row) : container->items[index];
}

Value value_item(const Value *sequence, size_t index)
{
    const size_t *positions = sequence->positions;
    switch (sequence->kind) {
    case VALUE_ARRAY:
        return array_row(sequence, index);
    case VALUE_LISTS:
        return slice(sequence->items, positions[index], positions[index + 1] - positions[index]);
    case VALUE_CHOICES: {
        const Value *column = &sequence->items[(guchar)sequence->data[index]];
        return column->kind == VALUE_NONE ? *column : value_item(column, positions[index]);
    }
    case VALUE_RECORDS: {
        Value record = *sequence->items;
        record.is_row = true;
        record.row = sequence->row + index;
        return record;
    }
    default:
        return stored_item(sequence, index);
    }
}

const Value *value_key(const Value *map, size_t index)
{
    return &map->items[2 * index];
}

Value value_entry(const Value *map, size_t index)
{
    return stored_item(map, 2 * index + 1);
}

size_t value_find(const Value *map, const char *key, size_t size_bytes, size_t hint)
{
    for (size_t i = 0; i < map->length; i++) {
        size_t index = (i + hint) % map->length;
        const Value *candidate = value_key(map, index);
        if (candidate->size_bytes == size_bytes && memcmp(candidate->data, key, size_bytes) == 0)
            return index;
    }
    return map->length;
}

bool value_is_floating(const Value *array)
{
    return array->type->kind == ELEMENT_FLOAT || array->type->kind == ELEMENT_COMPLEX;
}

size_t value_number_bytes(const Value *array)
{
    return array->type->size_bytes / (array->type->kind == ELEMENT_COMPLEX ? 2 : 1);
}

size_t value_extent(const Value *array, size_t dimension)
{
    return dimension == 0 ? array->length : array->inner_shape[dimension - 1];
}

/* IEEE 754 binary16 has 10 bits of fraction; bfloat16 has 7. */
static double short_float(uint16_t bits, int fraction_bits)
{
    int all_ones = 0x7fff >> fraction_bits, exponent = bits >> fraction_bits & all_ones;
    int fraction = bits & ((1 << fraction_bits) - 1), bias = all_ones / 2;
    double size = ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
    if (exponent == all_ones)
        size = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        size = ldexp(fraction, 1 - bias - fraction_bits);
    return bits >> 15 ? -size : size;
}

long double value_number(const Value *array, size_t index, int part)
{
    const ElementType *type = array->type;
    if (part && type->kind != ELEMENT_COMPLEX)
        return 0;
    size_t size = value_number_bytes(array);
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
        long double longest;
    } as = { .u64 = 0 };
    memcpy(&as, array->data + index * type->size_bytes + (size_t)part * size, size);
    bool is_signed = type->kind == ELEMENT_SIGNED;
    bool is_integer = is_signed || type->kind == ELEMENT_UNSIGNED || type->kind == ELEMENT_BOOL;
    if (size == 1)
        return is_signed ? as.i8 : as.u8;
    if (size == 2 && is_integer)
        return is_signed ? as.i16 : as.u16;
    if (size == 4 && is_integer)
        return is_signed ? (long double)as.i32 : as.u32;
    if (is_integer)
        return is_signed ? (long double)as.i64 : as.u64;
    if (size == 2)
        return short_float(as.u16, streq(type->name, "float16") ? 10 : 7);
    if (size == 4)
        return as.f32;
    return size == 8 ? as.f64 : as.longest;
}
