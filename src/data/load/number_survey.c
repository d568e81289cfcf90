/* Each rank takes the moments and samples of its own rows, and all ranks then add them up. */
#include "data/load/number_survey.h"

#include <float.h>

#include "base/random.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "data/load/moments.h"

/* An input has a large offset if its deviation is less than this share of its mean: a float then
 * has under 512 values for each deviation. Residuals resolve a deviation down to the second. */
static const double LARGE_OFFSET = 0x1p-15;
static const double RESOLVED_BY_RESIDUALS = 0x1p-48;

/* A continued run moves a limit by at most this many times the distance between the two. */
static const float MOST_WIDENING = 8;

static int64_t sample_count(const number_survey *s)
{
    return s->book->dense.columns.count + s->job->tables.count;
}

static value_sample *sample_of_table(const number_survey *s, int64_t table)
{
    return &s->samples[s->book->dense.columns.count + table];
}

sb_status number_survey_start(arena *memory, const sb_job *job, const codebook *book,
                              number_survey *s)
{
    const dense_columns *columns = &book->dense.columns;
    *s = (number_survey){memory, job, .book = book};
    SB_TRY(RESERVE(memory, s->moments, 2 * columns->input_count));
    SB_TRY(RESERVE(memory, s->samples, sample_count(s)));
    for (int64_t i = 0; i < 2 * columns->input_count; i++) {
        s->moments[i] = NO_MOMENTS;
    }
    for (int64_t i = 0; i < columns->count; i++) {
        if (columns->items[i].config.pieces && !book->dense.is_kept[i]) {
            s->samples[i] = value_sample_for(columns->items[i].config.pieces);
        }
    }
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_QUANTILE && !book->bounds[t]) {
            *sample_of_table(s, t) = value_sample_for(job->tables.items[t].table.rows);
        }
    }
    return SB_OK;
}

sb_status number_survey_add_record(const number_survey *s, const record_layout *layout,
                                   const uint32_t *record, uint64_t draw)
{
    const uint32_t *values = record + layout_dense_at(layout);
    const uint32_t *residuals = record + layout_residuals_at(layout);
    for (int64_t i = 0; i < layout->dense.count; i++) {
        const dense_column *column = &s->book->dense.columns.items[layout->dense.items[i]];
        value_sample *sample = &s->samples[layout->dense.items[i]];
        if (sample->limit) {
            SB_TRY(value_sample_add(s->memory, sample, record_double(values), draw));
        }
        for (int64_t k = 0; !column->config.pieces && k < range_size(column->inputs); k++) {
            moments *both = &s->moments[2 * (column->inputs.begin + k)];
            double value = record_number(values + k);
            moments_add(&both[0], value);
            if (column->config.is_standardized) {
                moments_add(&both[1], value + record_number(residuals++));
            }
        }
        values += dense_words_of(&column->config);
    }
    return SB_OK;
}

sb_status number_survey_add_bag(const number_survey *s, int64_t table, const int64_t *ids,
                                int64_t count, uint64_t draw)
{
    value_sample *sample = sample_of_table(s, table);
    for (int64_t i = 0; sample->limit && i < count; i++) {
        SB_TRY(value_sample_add(s->memory, sample, record_double(&ids[i]),
                                random_bits(draw, (uint64_t)i)));
    }
    return SB_OK;
}

/* An input that never varies is only centred. */
static void standardize(const dense_scaling *scaling, int64_t number, spread of_floats,
                        spread exact)
{
    const double least_deviation = 1e-30;
    double size = fabs(exact.mean);
    if (exact.deviation < LARGE_OFFSET * size &&
        exact.deviation > RESOLVED_BY_RESIDUALS * size + least_deviation) {
        scaling->origins[number] = (float)exact.mean;
        scaling->means[number] = (float)(exact.mean - scaling->origins[number]);
        scaling->scales[number] = (float)(1 / exact.deviation);
        return;
    }
    bool varies = of_floats.deviation > 1e-9 * fabs(of_floats.mean) + least_deviation;
    scaling->means[number] = (float)of_floats.mean;
    scaling->scales[number] = varies ? (float)(1 / of_floats.deviation) : 1;
}

typedef struct limits {
    float low;
    float high;
} limits;

/* They lie as far outside the training rows' inputs as those range, and at least 1. */
static limits limits_for(const dense_scaling *scaling, int64_t number, spread values)
{
    double centre = (double)scaling->origins[number] + scaling->means[number];
    double least = (values.least - centre) * scaling->scales[number];
    double most = (values.most - centre) * scaling->scales[number];
    double margin = fmax(most - least, 1);
    return (limits){(float)fmin(fmax(least - margin, -FLT_MAX), 0),
                    (float)fmax(fmin(most + margin, FLT_MAX), 0)};
}

/* One wild value among a day's rows must not do away with the limits. */
static limits widen(limits old, limits wanted)
{
    float reach = MOST_WIDENING * (old.high - old.low);
    return (limits){fminf(old.low, fmaxf(wanted.low, old.low - reach)),
                    fmaxf(old.high, fminf(wanted.high, old.high + reach))};
}

static void scale_column(const dense_scaling *scaling, int64_t number, const spread *spreads)
{
    const dense_column *column = &scaling->columns.items[number];
    bool is_kept = scaling->is_kept[number];
    for (int64_t i = column->inputs.begin; i < column->inputs.end; i++) {
        spread of_floats = spreads[2 * i];
        spread exact = spreads[2 * i + 1];
        if (is_kept && of_floats.count == 0) {
            continue;
        }
        if (!is_kept && column->config.is_standardized) {
            standardize(scaling, i, of_floats, exact);
        }
        limits made = limits_for(scaling, i, scaling->origins[i] != 0 ? exact : of_floats);
        made = is_kept ? widen((limits){scaling->lows[i], scaling->highs[i]}, made) : made;
        scaling->lows[i] = made.low;
        scaling->highs[i] = made.high;
    }
}

static sb_status settle_moments(sb_context *context, const number_survey *s)
{
    SCOPED_ARENA(scratch);
    const dense_scaling *scaling = &s->book->dense;
    int count = (int)(2 * scaling->columns.input_count);
    spread *spreads = NULL;
    SB_TRY_ALL(context, RESERVE(&scratch, spreads, count));
    SB_TRY(moments_unite(context, s->moments, count, spreads));
    for (int64_t i = 0; i < scaling->columns.count; i++) {
        if (!scaling->columns.items[i].config.pieces) {
            scale_column(scaling, i, spreads);
        }
    }
    return SB_OK;
}

/* Writes, for each sample, its level, the size of its items, and those. */
static sb_status pack_samples(arena *memory, const number_survey *s, span *packed)
{
    char *bytes = NULL;
    int64_t used = 0;
    for (const value_sample *sample = s->samples; sample < s->samples + sample_count(s); sample++) {
        span items = value_sample_items(sample);
        const int64_t head[] = {sample->level, items.length};
        SB_TRY(RESERVE(memory, bytes, used + (int64_t)sizeof head + items.length));
        char *end = mempcpy(bytes + used, head, sizeof head);
        end = items.length > 0 ? mempcpy(end, items.data, (size_t)items.length) : end;
        used = end - bytes;
    }
    *packed = (span){bytes, used};
    return SB_OK;
}

static sb_status merge_samples(const number_survey *s, span packed)
{
    const char *at = packed.data;
    for (value_sample *sample = s->samples; sample < s->samples + sample_count(s); sample++) {
        int64_t head[2];
        memcpy(head, at, sizeof head);
        span items = {at + sizeof head, head[1]};
        SB_TRY(value_sample_merge(s->memory, sample, head[0], items));
        at = items.data + items.length;
    }
    return SB_OK;
}

/* Handles one rank's samples at a time, so that no rank holds the separate samples of all. */
static sb_status unite_samples(sb_context *context, const number_survey *s)
{
    SCOPED_ARENA(scratch);
    span own = {0};
    SB_TRY_ALL(context, pack_samples(&scratch, s, &own));
    for (int rank = 0; rank < context->size; rank++) {
        SCOPED_ARENA(of_rank);
        span packed = rank == context->rank ? own : (span){0};
        SB_TRY(comm_share_bytes(&of_rank, context, rank, &packed));
        SB_TRY_ALL(context, rank == context->rank ? SB_OK : merge_samples(s, packed));
    }
    return SB_OK;
}

static sb_status cut_samples(arena *memory, const number_survey *s)
{
    const dense_scaling *scaling = &s->book->dense;
    for (int64_t i = 0; i < scaling->columns.count; i++) {
        const dense_column *column = &scaling->columns.items[i];
        if (s->samples[i].limit) {
            SB_TRY(quantiles_find_pieces(&s->samples[i], column->config.pieces,
                                         scaling->edges + column->edges.begin,
                                         scaling->means + column->inputs.begin));
        }
    }
    for (int64_t t = 0; t < s->job->tables.count; t++) {
        int64_t rows = s->job->tables.items[t].table.rows;
        if (sample_of_table(s, t)->limit) {
            SB_TRY(RESERVE(memory, s->book->bounds[t], rows));
            quantiles_find_buckets(sample_of_table(s, t), rows, s->book->bounds[t]);
        }
    }
    return SB_OK;
}

sb_status number_survey_finish(arena *memory, sb_context *context, const number_survey *s)
{
    SB_TRY(s->book->dense.columns.count > 0 ? settle_moments(context, s) : SB_OK);
    SB_TRY(unite_samples(context, s));
    return sb_context_agree(context, cut_samples(memory, s));
}
