/* A stable radix sort of a shard's touches, on only as many bits as the shard's rows need. */
#include "embed/transpose.h"

/* More buckets than this would not keep their cursors and open lines in the near caches. */
enum { MAX_DIGIT_BITS = 11, MIN_DIGIT_BITS = 4 };

int64_t parcels_id_count(parcel_list parcels)
{
    int64_t count = 0;
    for (int64_t i = 0; i < parcels.count; i++) {
        count += parcels.items[i].id_count;
    }
    return count;
}

sb_status transpose_reserve(arena *memory, parcel_list parcels, transpose_scratch *scratch)
{
    int64_t count = parcels_id_count(parcels);
    SB_TRY(RESERVE(memory, scratch->touches[0], count));
    SB_TRY(RESERVE(memory, scratch->touches[1], count));
    SB_TRY(RESERVE(memory, scratch->rows, count));
    SB_TRY(RESERVE(memory, scratch->ends, count));
    SB_TRY(RESERVE(memory, scratch->terms, count));
    SB_TRY(RESERVE(memory, scratch->weights, count));
    return RESERVE(memory, scratch->sum, parcels.items[0].dim);
}

static void list_touches(parcel p, const float *base, touch *touches)
{
    uint32_t gradient = (uint32_t)(p.vectors - base);
    uint32_t i = 0;
    for (uint32_t bag = 0; bag < p.bag_count; bag++, gradient += p.dim) {
        for (uint32_t end = p.ends[bag]; i < end; i++) {
            touches[i] = (touch){p.ids[i], gradient, p.weights ? p.weights[i] : 1};
        }
    }
}

static void sort_by_digit(const touch *from, touch *to, int64_t count, int shift, int bits)
{
    uint32_t cursors[1 << MAX_DIGIT_BITS];
    uint32_t mask = (1U << bits) - 1;
    memset(cursors, 0, sizeof *cursors << bits);
    for (int64_t i = 0; i < count; i++) {
        cursors[from[i].row >> shift & mask]++;
    }
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t size = cursors[digit];
        cursors[digit] = start;
        start += size;
    }
    for (int64_t i = 0; i < count; i++) {
        to[cursors[from[i].row >> shift & mask]++] = from[i];
    }
}

/* Few touches get narrow digits, so that the buckets never cost more than the touches do. */
static const touch *sort_touches(touch *const buffers[2], int64_t count, int64_t shard_rows)
{
    int row_bits = bits_for(shard_rows);
    int64_t widest = min64(MAX_DIGIT_BITS, max64(MIN_DIGIT_BITS, bits_for(count)));
    int passes = (int)divide_up(row_bits, widest);
    for (int pass = 0; pass < passes; pass++) {
        range digit = range_piece(row_bits, pass, passes);
        sort_by_digit(buffers[pass % 2], buffers[(pass + 1) % 2], count, (int)digit.begin,
                      (int)range_size(digit));
    }
    return buffers[passes % 2];
}

/* Returns the number of distinct rows. */
static int64_t group_by_row(const touch *sorted, int64_t count, transpose_scratch out)
{
    int64_t group = 0;
    uint32_t previous = count ? sorted[0].row : 0;
    for (int64_t i = 0; i < count; i++) {
        touch t = sorted[i];
        group += t.row != previous;
        previous = t.row;
        out.rows[group] = t.row;
        out.ends[group] = (uint32_t)i + 1;
        out.terms[i] = t.gradient;
        if (out.weights) {
            out.weights[i] = t.weight;
        }
    }
    return count ? group + 1 : 0;
}

row_gradients transpose(parcel_list parcels, int64_t shard_rows, const float *base,
                        const transpose_scratch *scratch)
{
    int64_t count = 0;
    bool is_weighted = false;
    for (const parcel *p = parcels.items; p < parcels.items + parcels.count; p++) {
        list_touches(*p, base, scratch->touches[0] + count);
        count += p->id_count;
        is_weighted |= p->weights != NULL;
    }
    transpose_scratch out = *scratch;
    out.weights = is_weighted ? out.weights : NULL;
    int64_t row_count = group_by_row(sort_touches(out.touches, count, shard_rows), count, out);
    return (row_gradients){
        out.rows, {row_count, out.ends, out.terms, out.weights}, base, .sum = out.sum};
}
