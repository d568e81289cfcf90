/* A radix selection. Doubles are counted by their *ordinals*, integers in the same order, and each
 * pass settles at least 16 of their 64 bits. A bin shrinks to the values that it holds, so dates
 * and times need fewer passes. Counts are sums of integers, which do not depend on the ranks. */
#include "data/load/value_bins.h"

#include <assert.h>

#include "comm/agreement.h"

enum { SLOT_COUNT = 1 << 16 };

typedef struct histogram {
    const value_bins *bins;
    int64_t first; /* this and the next are the ordinals that it spans */
    int64_t last;
    int shift; /* a slot spans 2^shift ordinals */
    int64_t empty_rows;
    int64_t rows[SLOT_COUNT];
    int64_t lowest[SLOT_COUNT];
    int64_t highest[SLOT_COUNT];
} histogram;

/* Reverses the order of the negative numbers. It is its own inverse. */
static int64_t mirror_negatives(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static int64_t ordinal_of(double value)
{
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return mirror_negatives(bits);
}

static double value_of(int64_t ordinal)
{
    int64_t bits = mirror_negatives(ordinal);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t slot_of(const histogram *h, int64_t ordinal)
{
    return ((uint64_t)ordinal - (uint64_t)h->first) >> h->shift;
}

static void count_row(void *user, int64_t row, double value)
{
    (void)row;
    histogram *h = user;
    int64_t ordinal = ordinal_of(value);
    if (isnan(value)) {
        h->empty_rows++;
    } else if (ordinal >= h->first && ordinal <= h->last) {
        uint64_t slot = slot_of(h, ordinal);
        h->rows[slot]++;
        h->lowest[slot] = min64(h->lowest[slot], ordinal);
        h->highest[slot] = max64(h->highest[slot], ordinal);
    }
}

static sb_status count_stretch(void *user, row_stretch s)
{
    value_source values = ((const histogram *)user)->bins->source;
    return values.scan(values.user, s, count_row, user);
}

static sb_status count_rows(histogram *h)
{
    sb_context *context = h->bins->request->context;
    while (slot_of(h, h->last) >= SLOT_COUNT) {
        h->shift++;
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        h->lowest[slot] = INT64_MAX;
        h->highest[slot] = INT64_MIN;
    }
    SB_TRY(holdout_pass(h->bins->request, count_stretch, h));
    SB_TRY(comm_reduce_ints(context, COMM_SUM, &h->empty_rows, 1));
    SB_TRY(comm_reduce_ints(context, COMM_SUM, h->rows, SLOT_COUNT));
    SB_TRY(comm_reduce_ints(context, COMM_MIN, h->lowest, SLOT_COUNT));
    return comm_reduce_ints(context, COMM_MAX, h->highest, SLOT_COUNT);
}

/* Puts the slots that have rows in the place of bin `number`. */
static sb_status replace_bin(value_bins *bins, int64_t number, const histogram *h)
{
    int64_t filled = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        filled += h->rows[slot] > 0;
    }
    SB_TRY(RESERVE(bins->memory, bins->items, bins->count + filled));
    value_bin *bin = &bins->items[number];
    range rows = {.end = bin->rows.begin};
    memmove(bin + filled, bin + 1, (size_t)(bins->count - number - 1) * sizeof *bin);
    bins->count += filled - 1;
    for (int slot = SLOT_COUNT - 1; slot >= 0; slot--) {
        if (h->rows[slot] > 0) {
            rows = (range){rows.end, rows.end + h->rows[slot]};
            *bin++ = (value_bin){value_of(h->lowest[slot]), value_of(h->highest[slot]), rows};
        }
    }
    return SB_OK;
}

static sb_status divide_bin(value_bins *bins, int64_t number)
{
    SCOPED_ARENA(scratch);
    sb_context *context = bins->request->context;
    histogram *h = NULL;
    SB_TRY_ALL(context, RESERVE(&scratch, h, 1));
    h->bins = bins;
    h->first = ordinal_of(bins->items[number].lowest);
    h->last = ordinal_of(bins->items[number].highest);
    SB_TRY(count_rows(h));
    bins->empty_rows = h->empty_rows;
    return sb_context_agree(context, replace_bin(bins, number, h));
}

sb_status value_bins_make(arena *memory, const holdout_request *request, value_source values,
                          double floor_value, value_bins *bins)
{
    *bins = (value_bins){memory, request, values, .count = 1};
    SB_TRY_ALL(request->context, RESERVE(memory, bins->items, 1));
    bins->items[0] = (value_bin){.lowest = nextafter(floor_value, INFINITY), .highest = INFINITY};
    SB_TRY(divide_bin(bins, 0));
    bins->row_count = bins->count > 0 ? bins->items[bins->count - 1].rows.end : 0;
    return SB_OK;
}

value_bin *value_bins_at(const value_bins *bins, int64_t place)
{
    assert(place >= 0 && place < bins->row_count);
    value_bin *bin = bins->items;
    while (bin->rows.end <= place) {
        bin++;
    }
    return bin;
}

sb_status value_bins_find_equals(value_bins *bins, int64_t place, range *equals)
{
    const value_bin *bin = value_bins_at(bins, place);
    while (bin->lowest < bin->highest) {
        SB_TRY(divide_bin(bins, bin - bins->items));
        bin = value_bins_at(bins, place);
    }
    *equals = bin->rows;
    return SB_OK;
}

sb_status value_bins_cut_near(value_bins *bins, int64_t wanted, int64_t limit, int64_t *cut)
{
    range equals;
    wanted = max64(min64(wanted, min64(limit, bins->row_count)), 1);
    SB_TRY(value_bins_find_equals(bins, wanted - 1, &equals));
    bool takes_fewer = wanted - equals.begin < equals.end - wanted || equals.end == limit;
    *cut = takes_fewer && equals.begin > 0 ? equals.begin : equals.end;
    return SB_OK;
}
