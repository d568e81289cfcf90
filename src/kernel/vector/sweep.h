/* The vector kernel that reads a matrix of gradients in order, for many features at once. */
#include "kernel/magnitude.h"
#include "kernel/vector/rows.h"

/* How far ahead in the matrix to prefetch. Half or twice as far is as fast on Zen 3. */
enum { SWEEP_AHEAD_FLOATS = 128 * LINE_FLOATS };

INLINE void sweep_vector(int64_t column, int64_t count, float *bag, vector scale,
                         const float *sample, bool adds, bool streams, vector *largest)
{
    vector v = load(sample + column, count);
    if (adds) {
        v += load(bag + column, count);
    } else {
        v *= scale;
    }
    *largest = raise_to_magnitudes(*largest, v);
    put(bag + column, v, count, streams);
}

/* The sample that is being read, and a later one that is prefetched. */
typedef struct sweep_position {
    int64_t row;
    int64_t later_row;
    const float *sample;
    const float *later_sample;
} sweep_position;

INLINE void sweep_feature(int64_t dim, const swept_feature *f, sweep_position p, vector scale,
                          bool adds, bool streams, vector *largest)
{
    const float *sample = p.sample + f->column;
    const float *later_sample = p.later_sample + f->column;
    float *bag = f->bags + dim * (adds ? f->inverse[p.row] : p.row);
    const float *later_bag = f->bags + dim * (adds ? f->inverse[p.later_row] : p.later_row);
    for (int64_t at = 0; at < dim; at += LINE_FLOATS) {
        prefetch_line(later_sample + at);
        if (!streams) {
            prefetch_line(later_bag + at);
        }
        if (at + LINE_FLOATS <= dim) {
            ACROSS_ROW(LINE_FLOATS, sweep_vector, bag + at, scale, sample + at, adds, streams,
                       largest);
        } else {
            ACROSS_ROW(dim - at, sweep_vector, bag + at, scale, sample + at, adds, false, largest);
        }
    }
}

/* `common_dim` is that of all the features, or 0. */
INLINE vector sweep_rows(int64_t common_dim, sb_matrix samples, range rows, swept_list features,
                         vector scale, bool streams)
{
    vector largest = splat(0);
    int64_t distance = divide_up(SWEEP_AHEAD_FLOATS, samples.columns);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        int64_t later = min64(row + distance, samples.rows - 1);
        sweep_position p = {row, later, matrix_row(samples, row), matrix_row(samples, later)};
        for (const swept_feature *f = features.items; f < features.items + features.count; f++) {
            int64_t dim = common_dim ? common_dim : f->dim;
            if (f->inverse) {
                sweep_feature(dim, f, p, scale, true, false, &largest);
            } else {
                sweep_feature(dim, f, p, scale, false, streams, &largest);
            }
        }
    }
    return largest;
}

KERNEL float sweep(sb_matrix samples, range rows, swept_list features, float scale, caching how)
{
    int64_t common_dim = features.items->dim;
    bool streams = true;
    for (const swept_feature *f = features.items; f < features.items + features.count; f++) {
        common_dim = f->dim == common_dim ? common_dim : 0;
        streams &= f->inverse || can_stream(matrix_of(f->bags, samples.rows, f->dim), how);
    }
    float lanes[LANES];
    store(lanes, SPECIALISE(sweep_rows, common_dim, samples, rows, features, splat(scale), streams),
          LANES);
    fence();
    return largest_magnitude(lanes, LANES);
}
