/* Measures a table's rows by sorting a sample's ids, each with the first sample that uses its
 * bag. */
#include "plan/cost/row_statistics.h"

#include <stdlib.h>

/* A table is skewed if its curve is further than this from uniform, beyond sampling noise. */
static const double TOLERATED_SKEW = 0.03;

typedef struct occurrence {
    int64_t id;
    uint32_t feature;
    uint32_t sample;
} occurrence;

typedef struct occurrences {
    occurrence *items;
    int64_t count;
} occurrences;

static sb_status add_occurrences(arena *memory, const sb_table *table, uint32_t feature,
                                 const batch_view *batch, occurrences *seen)
{
    SCOPED_ARENA(scratch);
    const feature_view *view = batch_find_feature(batch, table->features[feature]);
    bool *is_listed = NULL;
    SB_TRY(RESERVE(&scratch, is_listed, view->bag_count));
    SB_TRY(RESERVE(memory, seen->items, seen->count + view->ids.count));
    for (uint32_t sample = 0; sample < batch->sample_count; sample++) {
        int64_t bag = index_at(view->inverse, sample);
        if (is_listed[bag]) {
            continue;
        }
        for (int64_t i = view->offsets[bag]; i < view->offsets[bag + 1]; i++) {
            int64_t id = ints_at(view->ids, i);
            seen->items[seen->count] = (occurrence){table_spot(table, id), feature, sample};
            seen->count += !table_is_padding(table, id);
        }
        is_listed[bag] = true;
    }
    return SB_OK;
}

static int compare_occurrences(const void *first, const void *second)
{
    const occurrence *a = first;
    const occurrence *b = second;
    if (a->id != b->id) {
        return a->id < b->id ? -1 : 1;
    }
    return a->feature != b->feature ? (a->feature > b->feature) - (a->feature < b->feature)
                                    : (a->sample > b->sample) - (a->sample < b->sample);
}

/* Counts the distinct rows in the first `sample_count` samples. Adds each feature's own count to
 * `by_feature`, unless that is NULL. */
static double count_rows(occurrences seen, int64_t sample_count, double *by_feature)
{
    double count = 0;
    occurrence last = {.id = -1};
    for (const occurrence *s = seen.items; s < seen.items + seen.count; s++) {
        if (s->sample < sample_count) {
            count += s->id != last.id;
            if (by_feature) {
                by_feature[s->feature] += s->id != last.id || s->feature != last.feature;
            }
            last = *s;
        }
    }
    return count;
}

/* Places the curve's points at equal steps of work. Row r's work is spread over [r, r + 1). */
static void draw_curve(occurrences seen, double row_count, int64_t table_rows, work_curve *curve)
{
    double step_work = ((double)seen.count + ROW_WORK * row_count) / CURVE_STEPS;
    double rows_met = 0;
    int step = 1;
    for (int64_t first = 0, end = 0; first < seen.count; first = end) {
        while (end < seen.count && seen.items[end].id == seen.items[first].id) {
            end++;
        }
        double work = (double)first + ROW_WORK * rows_met;
        double uses = (double)(end - first);
        for (; step < CURVE_STEPS && step * step_work < work + uses + ROW_WORK; step++) {
            double part = (step * step_work - work) / (uses + ROW_WORK);
            curve_set_point(curve, step, (double)seen.items[first].id + part,
                            (double)first + part * uses, rows_met + part);
        }
        rows_met++;
    }
    curve_set_point(curve, CURVE_STEPS, (double)table_rows, (double)seen.count, row_count);
}

static bool is_skewed(const work_curve *curve, int64_t id_count, int64_t table_rows)
{
    double tolerated = TOLERATED_SKEW + 1.5 / sqrt((double)id_count);
    for (int step = 1; step < CURVE_STEPS; step++) {
        double stray = curve->rows[step] / (double)table_rows - (double)step / CURVE_STEPS;
        if (fabs(stray) > tolerated) {
            return true;
        }
    }
    return false;
}

sb_status measure_rows(const sb_table *table, const batch_view *sample, int64_t step_samples,
                       table_statistics *t, double *by_feature)
{
    SCOPED_ARENA(scratch);
    occurrences seen = {0};
    for (uint32_t i = 0; i < table->feature_count; i++) {
        SB_TRY(add_occurrences(&scratch, table, i, sample, &seen));
    }
    *t = (table_statistics){.samples = (double)step_samples, .growth = 1};
    if (seen.count == 0) {
        return SB_OK;
    }
    qsort(seen.items, (size_t)seen.count, sizeof *seen.items, compare_occurrences);
    t->rows_met = count_rows(seen, step_samples, by_feature);
    double in_half = count_rows(seen, step_samples / 2, NULL);
    t->growth = in_half > 0 ? fmin(log2(t->rows_met / in_half), 1) : 1;
    draw_curve(seen, count_rows(seen, sample->sample_count, NULL), table->rows, &t->curve);
    t->curve.is_skewed = is_skewed(&t->curve, seen.count, table->rows);
    return SB_OK;
}
