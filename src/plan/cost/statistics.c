/* Derives the planner's statistics from hints, or measures them on a sample batch. */
#include "plan/cost/statistics.h"

#include "batch/by_samples.h"
#include "batch/fit.h"
#include "comm/collective.h"

/* Bags are measured on up to this many ranks' shares of a step. */
enum { MAX_SHARES = 4 };

/* The distinct rows among ids that are drawn at random. */
static double rows_met_at_random(const sb_table *table, double ids)
{
    return (double)table->rows * -expm1(-ids / (double)table->rows);
}

static feature_statistics hinted_feature(const sb_table *table, step_shape step)
{
    bool deduplicates = step.dedup != SB_DEDUP_OFF && table->distinct_bags < 1;
    double kept = deduplicates ? table->distinct_bags : 1;
    return (feature_statistics){.bag_size = table->bag_size,
                                .distinct_bags = table->distinct_bags,
                                .sent_bags = fmin(table->bag_size, 1) * kept,
                                .sent_ids = table->bag_size * kept,
                                .searched = deduplicates,
                                .expanded = deduplicates,
                                .with_empty_bags = table->bag_size < 1};
}

static void hint_table(const sb_table *table, step_shape step, table_statistics *t,
                       feature_statistics *features)
{
    double ids = (double)table->feature_count * table->bag_size * (double)step.sample_count;
    double drawn_ids = fmax(ids * table->distinct_bags, LEAST_REAL);
    *t = (table_statistics){
        .rows_met = drawn_ids, .samples = (double)step.sample_count, .growth = 1};
    if (table->sorted_ids && !table->keyed) {
        curve_of_zipf(table->rows, drawn_ids, &t->curve);
        t->rows_met = t->curve.below[CURVE_ROWS_MET][CURVE_STEPS];
    }
    t->rows_met = table->distinct_rows > 0 ? ids * table->distinct_rows : t->rows_met;
    for (int64_t i = 0; i < table->feature_count; i++) {
        features[i] = hinted_feature(table, step);
        features[i].distinct_rows = fmin(t->rows_met, rows_met_at_random(table, drawn_ids)) / ids;
    }
}

/* Makes a bag of each unpooled id, as a lookup does. Attention reads those that were sent in place,
 * and any other reader gets a copy for each sample. */
static void count_vectors(const table_set *tables, sb_dedup dedup, statistics *s)
{
    for (int64_t i = 0; i < tables->feature_count; i++) {
        feature_statistics *f = &s->features[i];
        f->vectors = 1;
        if (feature_pooling(&tables->features[i]) == SB_POOLING_NONE) {
            f->sent_bags = f->sent_ids;
            f->with_empty_bags = 0;
            f->vectors = f->bag_size;
        }
        if (tables->features[i].is_attended) {
            f->searched = dedup != SB_DEDUP_OFF;
            f->expanded = 0;
            f->vectors = f->sent_ids;
        }
    }
}

sb_status statistics_from_hints(arena *memory, const table_set *tables, step_shape step,
                                statistics *s)
{
    *s = (statistics){0};
    SB_TRY(RESERVE(memory, s->features, tables->feature_count));
    SB_TRY(RESERVE(memory, s->tables, tables->count));
    for (int64_t t = 0; t < tables->count; t++) {
        hint_table(&tables->tables[t], step, &s->tables[t],
                   &s->features[tables->first_features[t]]);
    }
    count_vectors(tables, step.dedup, s);
    return SB_OK;
}

static double unpadded_length(const feature_view *view, int64_t bag, const sb_table *table)
{
    sb_ints ids = feature_bag_ids(view, bag);
    int64_t length = ids.count;
    for (int64_t i = 0; table->has_padding_id && i < ids.count; i++) {
        length -= table_is_padding(table, ints_at(ids, i));
    }
    return (double)length;
}

/* Adds one feature of one rank's share of a step, with `weight` for each sample. `run` was
 * deduplicated as a step would be, and `thorough` fully. */
static void add_feature(const sb_table *table, const sent_feature *run,
                        const sent_feature *thorough, int64_t sample_count, double weight,
                        feature_statistics *f)
{
    const feature_view *given = run->given;
    const feature_view *sent = &run->sent;
    for (int64_t sample = 0; sample < sample_count; sample++) {
        f->bag_size += weight * unpadded_length(given, index_at(given->inverse, sample), table);
    }
    double sent_ids = 0;
    bool has_empty_bag = false;
    for (int64_t bag = 0; bag < sent->bag_count; bag++) {
        double length = unpadded_length(sent, bag, table);
        f->sent_bags += length > 0 ? weight : 0;
        sent_ids += length;
        has_empty_bag |= length == 0;
    }
    f->distinct_bags += weight * (double)thorough->sent.bag_count;
    f->sent_ids += weight * sent_ids;
    double share = weight * (double)sample_count;
    f->searched += sent->inverse != given->inverse ? share : 0;
    f->expanded += sent->inverse ? share : 0;
    f->with_empty_bags += has_empty_bag ? share : 0;
}

static sb_status view_share(arena *memory, const batch_view *whole, range share, batch_view *view)
{
    blueprint slice = {0};
    sb_batch batch;
    SB_TRY(blueprint_slice(memory, whole, share, &slice));
    SB_TRY(batch_assemble(memory, &slice, &batch));
    return batch_inspect(memory, &batch, view);
}

/* Measures the bags in one rank's share of the sample. */
static sb_status measure_share(const table_set *tables, sb_dedup mode, const batch_view *whole,
                               range share, double weight, statistics *s)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    deduplicator run;
    deduplicator thorough;
    SB_TRY(view_share(&scratch, whole, share, &view));
    SB_TRY(dedup_init(&scratch, tables, mode, LONE_THREAD, &run));
    SB_TRY(dedup_init(&scratch, tables, SB_DEDUP_ON, LONE_THREAD, &thorough));
    SB_TRY(dedup_batch(&scratch, &run, tables, &view));
    SB_TRY(dedup_batch(&scratch, &thorough, tables, &view));
    for (int64_t i = 0; i < tables->feature_count; i++) {
        int64_t index = tables->features[i].name_index;
        add_feature(tables->features[i].table, &run.features[index], &thorough.features[index],
                    view.sample_count, weight, &s->features[i]);
    }
    return SB_OK;
}

/* Finds how many more ids the distinct bags have when each thread of a rank finds its own. A rank
 * has `sample_count` samples. */
static sb_status measure_repeats(const table_set *tables, step_shape step, const batch_view *whole,
                                 int64_t sample_count, statistics *s)
{
    SCOPED_ARENA(scratch);
    statistics of_thread = {0};
    range share = {0, divide_up(sample_count, step.thread_count)};
    SB_TRY(RESERVE(&scratch, of_thread.features, tables->feature_count));
    SB_TRY(measure_share(tables, step.dedup, whole, share, 1, &of_thread));
    for (int64_t i = 0; i < tables->feature_count; i++) {
        feature_statistics *f = &s->features[i];
        double kept = of_thread.features[i].sent_ids / fmax(of_thread.features[i].bag_size, 1);
        f->repeated_ids = fmax(kept * f->bag_size - f->sent_ids, 0);
    }
    return SB_OK;
}

/* Views only the features that a table reads. The others may lack inverse indices. */
static sb_status view_read_features(arena *memory, const table_set *tables, const sb_batch *sample,
                                    batch_view *view)
{
    blueprint read_features = {0};
    sb_batch batch;
    batch_view given = {0};
    SB_TRY(batch_inspect(memory, sample, &given));
    SB_TRY(fit_batch(&given, tables));
    SB_TRY(blueprint_join(memory, &given, 1, tables->feature_names, tables->name_count,
                          &read_features));
    SB_TRY(batch_assemble(memory, &read_features, &batch));
    return batch_inspect(memory, &batch, view);
}

/* The features' bag sizes have been measured. */
static sb_status measure_tables(const table_set *tables, const batch_view *sample,
                                int64_t step_samples, statistics *s)
{
    SCOPED_ARENA(scratch);
    double *rows = NULL;
    SB_TRY(RESERVE(&scratch, rows, tables->feature_count));
    for (int64_t t = 0; t < tables->count; t++) {
        SB_TRY(measure_rows(&tables->tables[t], sample, step_samples, &s->tables[t],
                            rows + tables->first_features[t]));
    }
    for (int64_t i = 0; i < tables->feature_count; i++) {
        double ids = s->features[i].bag_size * (double)step_samples;
        s->features[i].distinct_rows = ids > 0 ? fmin(rows[i] / ids, 1) : 0;
    }
    return SB_OK;
}

static int64_t share_size(step_shape step, const batch_view *sample)
{
    return min64(divide_up(step.sample_count, step.rank_count), sample->sample_count);
}

sb_status statistics_first_share(arena *memory, const table_set *tables, step_shape step,
                                 const sb_batch *sample, batch_view *share)
{
    batch_view whole = {0};
    SB_TRY(view_read_features(memory, tables, sample, &whole));
    return view_share(memory, &whole, (range){0, share_size(step, &whole)}, share);
}

sb_status statistics_measure(const table_set *tables, step_shape step, const sb_batch *sample,
                             statistics *s)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(view_read_features(&scratch, tables, sample, &view));
    if (view.sample_count == 0) {
        return SB_OK;
    }
    s->sample_count = view.sample_count;
    memset(s->features, 0, (size_t)tables->feature_count * sizeof *s->features);
    int64_t size = share_size(step, &view);
    int64_t count = min64(view.sample_count / size, MAX_SHARES);
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(measure_share(tables, step.dedup, &view, (range){i * size, (i + 1) * size},
                             1 / (double)(size * count), s));
    }
    SB_TRY(step.thread_count > 1 ? measure_repeats(tables, step, &view, size, s) : SB_OK);
    count_vectors(tables, step.dedup, s);
    return measure_tables(tables, &view, min64(step.sample_count, view.sample_count), s);
}

sb_status statistics_broadcast(sb_context *context, const table_set *tables, statistics *s)
{
    SB_TRY(comm_broadcast(context, 0, &s->sample_count, sizeof s->sample_count));
    if (s->sample_count == 0) {
        return SB_OK;
    }
    SB_TRY(comm_broadcast(context, 0, s->features,
                          tables->feature_count * (int64_t)sizeof *s->features));
    return comm_broadcast(context, 0, s->tables, tables->count * (int64_t)sizeof *s->tables);
}

double statistics_rows_met(const statistics *s, const table_set *tables, int64_t table,
                           double sample_count)
{
    const sb_table *described = &tables->tables[table];
    const table_statistics *t = &s->tables[table];
    double ids = 0;
    for (int64_t i = 0; i < described->feature_count; i++) {
        ids += s->features[tables->first_features[table] + i].sent_ids * sample_count;
    }
    return fmin(t->rows_met * pow(sample_count / t->samples, t->growth),
                rows_met_at_random(described, ids));
}
