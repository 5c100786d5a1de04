/* Stand-ins for some of Awkward's CPU kernels: the same names and arguments, and code of our own. make.py
 * reads their signatures from this file, and plants faults in their bodies. */
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *message, *file;
    int64_t id, attempt;
} Record;

#define DONE ((Record){ 0 })
#define REFUSE(why, id) ((Record){ why, 0, id, 0 })

Record awkward_BitMaskedArray_to_IndexedOptionArray(int64_t *toindex, const uint8_t *frombitmask,
                                                    int64_t bitmasklength, bool validwhen, bool lsb_order)
{
    for (int64_t at = 0; at < 8 * bitmasklength; at++) {
        int64_t bit = lsb_order ? at % 8 : 7 - at % 8;
        bool is_set = (frombitmask[at / 8] >> bit) & 1;
        toindex[at] = is_set == validwhen ? at : -1;
    }
    return DONE;
}

Record awkward_ByteMaskedArray_reduce_next_64(int64_t *nextcarry, int64_t *nextoffsets, int64_t *outindex,
                                              const int8_t *mask, const int64_t *offsets, int64_t outlength,
                                              bool validwhen)
{
    nextoffsets[0] = 0;
    for (int64_t list = 0; list < outlength; list++) {
        int64_t kept = nextoffsets[list];
        for (int64_t at = offsets[list]; at < offsets[list + 1]; at++) {
            outindex[at] = -1;
            if ((bool)mask[at] != validwhen)
                continue;
            outindex[at] = kept;
            nextcarry[kept++] = at;
        }
        nextoffsets[list + 1] = kept;
    }
    return DONE;
}

Record awkward_IndexedArray_numnull(int64_t *numnull, const int32_t *fromindex, int64_t lenindex)
{
    int64_t present = 0;
    for (int64_t at = 0; at < lenindex; at++)
        present += fromindex[at] >= 0;
    numnull[0] = lenindex - present;
    return DONE;
}

Record awkward_IndexedArray_simplify(int64_t *toindex, const int64_t *outerindex, int64_t outerlength,
                                     const int32_t *innerindex, int64_t innerlength)
{
    for (int64_t at = 0; at < outerlength; at++) {
        if (outerindex[at] >= innerlength)
            return REFUSE("index out of range", at);
        toindex[at] = outerindex[at] >= 0 ? innerindex[outerindex[at]] : -1;
    }
    return DONE;
}

Record awkward_ListArray_validity(const int64_t *starts, const int64_t *stops, int64_t length,
                                  int64_t lencontent)
{
    for (int64_t list = 0; list < length; list++) {
        int64_t count = stops[list] - starts[list];
        if (count < 0)
            return REFUSE("a list runs backwards", list);
        if (count != 0 && (starts[list] < 0 || stops[list] > lencontent))
            return REFUSE("a list lies outside its content", list);
    }
    return DONE;
}

Record awkward_ListArray_getitem_next_at(int64_t *tocarry, const uint32_t *fromstarts,
                                         const uint32_t *fromstops, int64_t lenstarts, int64_t at)
{
    for (int64_t list = 0; list < lenstarts; list++) {
        int64_t position = at + (at < 0 ? fromstops[list] : fromstarts[list]);
        if (position < fromstarts[list] || position >= fromstops[list])
            return REFUSE("index out of range", list);
        tocarry[list] = position;
    }
    return DONE;
}

Record awkward_ListOffsetArray_rpad_and_clip_axis1(int64_t *toindex, const int64_t *fromoffsets,
                                                   int64_t length, int64_t target)
{
    for (int64_t at = 0; at < length * target; at++) {
        int64_t list = at / target;
        int64_t position = fromoffsets[list] + at % target;
        toindex[at] = position < fromoffsets[list + 1] ? position : -1;
    }
    return DONE;
}

Record awkward_ListOffsetArray_toRegularArray(int64_t *size, const int32_t *fromoffsets,
                                              int64_t offsetslength)
{
    int64_t common = offsetslength > 1 ? fromoffsets[1] - fromoffsets[0] : 0;
    for (int64_t list = 2; list < offsetslength; list++) {
        if (fromoffsets[list] - fromoffsets[list - 1] != common)
            return REFUSE("subarray lengths are not regular", list);
    }
    size[0] = common;
    return DONE;
}

Record awkward_RegularArray_getitem_next_range(int64_t *tocarry, int64_t regular_start, int64_t step,
                                               int64_t length, int64_t size, int64_t nextsize)
{
    int64_t filled = 0;
    for (int64_t list = 0; list < length; list++) {
        int64_t position = list * size + regular_start;
        for (int64_t left = nextsize; left > 0; left--) {
            tocarry[filled++] = position;
            position += step;
        }
    }
    return DONE;
}

Record awkward_UnionArray_regular_index(int64_t *toindex, int64_t *current, int64_t size,
                                        const int8_t *fromtags, int64_t length)
{
    for (int64_t tag = 0; tag < size; tag++) {
        int64_t seen = 0;
        for (int64_t at = 0; at < length; at++) {
            if (fromtags[at] == tag)
                toindex[at] = seen++;
        }
        current[tag] = seen;
    }
    return DONE;
}

Record awkward_reduce_sum(int64_t *toptr, const int32_t *fromptr, const int64_t *offsets, int64_t outlength)
{
    for (int64_t list = 0; list < outlength; list++) {
        int64_t total = 0;
        for (int64_t at = offsets[list + 1]; at > offsets[list]; at--)
            total += fromptr[at - 1];
        toptr[list] = total;
    }
    return DONE;
}

Record awkward_reduce_argmax(int64_t *toptr, const double *fromptr, const int64_t *offsets, int64_t outlength)
{
    for (int64_t list = 0; list < outlength; list++) {
        int64_t winner = offsets[list];
        for (int64_t at = winner; at < offsets[list + 1]; at++)
            winner = fromptr[at] > fromptr[winner] ? at : winner;
        toptr[list] = winner < offsets[list + 1] ? winner : -1;
    }
    return DONE;
}

Record awkward_reduce_prod_bool(bool *toptr, const float *fromptr, const int64_t *offsets, int64_t outlength)
{
    for (int64_t list = 0; list < outlength; list++) {
        int64_t at = offsets[list];
        while (at < offsets[list + 1] && fromptr[at] != 0)
            at++;
        toptr[list] = at == offsets[list + 1];
    }
    return DONE;
}

Record awkward_unique_ranges(int16_t *toptr, const int64_t *fromoffsets, int64_t offsetslength,
                             int64_t *tooffsets)
{
    int64_t kept = 0;
    tooffsets[0] = 0;
    for (int64_t list = 1; list < offsetslength; list++) {
        for (int64_t at = fromoffsets[list - 1]; at < fromoffsets[list]; at++) {
            if (kept == tooffsets[list - 1] || toptr[at] != toptr[kept - 1])
                toptr[kept++] = toptr[at];
        }
        tooffsets[list] = kept;
    }
    return DONE;
}

Record awkward_NumpyArray_prepare_utf8_to_utf32_padded(const uint8_t *fromptr, const int64_t *fromoffsets,
                                                       int64_t offsetslength, int64_t *outmaxcodepoints)
{
    outmaxcodepoints[0] = 0;
    for (int64_t string = 1; string < offsetslength; string++) {
        int64_t letters = 0;
        for (int64_t at = fromoffsets[string - 1]; at < fromoffsets[string]; at++)
            letters += fromptr[at] < 128 || fromptr[at] >= 192;
        if (letters > outmaxcodepoints[0])
            outmaxcodepoints[0] = letters;
    }
    return DONE;
}
