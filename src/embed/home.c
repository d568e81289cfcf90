/* Expansion and its transpose. Where a key's inverse is the identity, its bags are the samples'
 * own rows, seen in place. */
#include "embed/home.h"

#include "kernel/magnitude.h"

sb_status home_reserve(arena *memory, const route *r, home_scratch **scratch)
{
    int64_t floats = 0;
    int64_t bags = 0;
    int64_t widest = 0;
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        floats = max64(floats, f->key->inverse ? f->key->bag_count * f->first_parcel->dim : 0);
        bags = max64(bags, f->key->bag_count);
        widest = max64(widest, f->first_parcel->dim);
    }
    SB_TRY(RESERVE(memory, *scratch, r->team.size));
    for (int thread = 0; thread < r->team.size; thread++) {
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].vectors, floats));
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].scales, bags));
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].empty_bags, bags));
        SB_TRY(RESERVE(memory, (*scratch)[thread].discarded, widest));
    }
    return SB_OK;
}

/* One direction of the work, on the output or its gradient. */
typedef struct pass {
    const route *route;
    home_scratch *scratch;
    sb_matrix all;
    bool is_backward;
} pass;

static sb_matrix sample_rows(const fan *f, const pass *p)
{
    int64_t first = f->shards->columns.begin;
    if (f->sequence) {
        activation rows = f->sequence->rows;
        return matrix_columns(p->is_backward ? rows.gradient : rows.value, first,
                              f->first_parcel->dim);
    }
    return matrix_columns(p->all, f->lookup->column + first, f->first_parcel->dim);
}

static bool is_pooled_in_place(const fan *f)
{
    return f->first_parcel->at_owner && !f->first_parcel->bags && !f->key->inverse &&
           f->lookup->table->pooling != SB_POOLING_MEAN;
}

void home_offer_output(const route *r, sb_matrix pooled)
{
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        if (is_pooled_in_place(f)) {
            f->first_parcel->at_owner->output = sample_rows(f, &(pass){.all = pooled});
        }
    }
}

/* One task's part of a fan: some of its bags. If samples share bags, any two of them may meet in
 * one, so it is some of the columns instead. */
typedef struct tile {
    const kernel_set *kernels;
    const fan *fan;
    range bags;
    range columns;
    sb_matrix by_sample; /* these two have all rows */
    sb_matrix by_bag;
    const float *scales; /* of the bags, or NULL */
} tile;

/* Narrow tiles are slower, so columns are split no further than there are threads. */
static int64_t work_of_fan(const void *subject, int64_t item)
{
    const route *r = ((const pass *)subject)->route;
    const fan *f = &r->fans[item];
    int64_t work = fan_sample_count(r, f) * f->first_parcel->dim;
    int64_t most_tiles = min64(r->team.size, divide_up(f->first_parcel->dim, LINE_FLOATS));
    return f->key->inverse ? min64(work, most_tiles * r->team.grain) : work;
}

/* Owners only ever sum: the length of the whole bag is known at home alone. */
static const float *pooling_scales(const fan *f, range bags, float *scales)
{
    if (f->lookup->table->pooling != SB_POOLING_MEAN) {
        return NULL;
    }
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        scales[bag] = 1 / (float)max64(feature_bag_length(f->key, bag), 1);
    }
    return scales;
}

static tile tile_of(const pass *p, task t)
{
    const fan *f = &p->route->fans[t.item];
    int64_t dim = f->first_parcel->dim;
    tile part = {p->route->context->kernels, f, task_range(t, f->key->bag_count),
                 .columns = {0, dim}};
    part.by_bag = part.by_sample = sample_rows(f, p);
    if (f->key->inverse) {
        range lines = task_range(t, divide_up(dim, LINE_FLOATS));
        part.bags = (range){0, f->key->bag_count};
        part.columns = (range){lines.begin * LINE_FLOATS, min64(lines.end * LINE_FLOATS, dim)};
        part.by_sample =
            matrix_columns(part.by_sample, part.columns.begin, range_size(part.columns));
        part.by_bag =
            matrix_of(p->scratch[t.thread].vectors, f->key->bag_count, range_size(part.columns));
    }
    part.scales = pooling_scales(f, part.bags, p->scratch[t.thread].scales);
    return part;
}

static sb_matrix vectors_in(const tile *part, const parcel *p)
{
    return matrix_columns(parcel_vectors(p), part->columns.begin, range_size(part->columns));
}

/* The positions of the tile's bags in a parcel that lists its own. */
static range listed_bags(const tile *part, const parcel *p)
{
    return (range){count_below(p->bags, p->bag_count, part->bags.begin),
                   count_below(p->bags, p->bag_count, part->bags.end)};
}

static float copy_bags(const tile *part, sb_matrix to, sb_matrix from, caching how)
{
    return part->kernels->gather(matrix_rows(to, part->bags), matrix_rows(from, part->bags), NULL,
                                 part->scales ? part->scales + part->bags.begin : NULL, how);
}

static sb_matrix sum_parcels(const tile *part)
{
    const fan *f = part->fan;
    if (!f->first_parcel->bags) {
        return vectors_in(part, f->first_parcel);
    }
    matrix_clear(matrix_rows(part->by_bag, part->bags));
    for (int64_t s = 0; s < f->shard_count; s++) {
        const parcel *p = fan_parcel(f, s);
        range listed = listed_bags(part, p);
        part->kernels->scatter_add(part->by_bag, matrix_rows(vectors_in(part, p), listed),
                                   p->bags + listed.begin);
    }
    return part->by_bag;
}

static int64_t work_to_expand(const void *subject, int64_t item)
{
    return is_pooled_in_place(&((const pass *)subject)->route->fans[item])
               ? 0
               : work_of_fan(subject, item);
}

static void expand_tile(const void *subject, task t)
{
    caching how = ((const pass *)subject)->route->caching;
    tile part = tile_of(subject, t);
    sb_matrix bags = sum_parcels(&part);
    if (part.fan->key->inverse) {
        part.kernels->gather(part.by_sample, bags, part.fan->key->inverse, part.scales, how);
    } else if (bags.data != part.by_sample.data) {
        copy_bags(&part, part.by_sample, bags, how);
    } else if (part.scales) {
        copy_bags(&part, bags, bags, CACHED);
    }
}

void home_expand(const route *r, home_scratch *scratch, sb_matrix pooled)
{
    team_run(r->team, (task_list){expand_tile, work_to_expand, &(pass){r, scratch, pooled, false},
                                  r->fan_count, true});
}

/* Their gradients go nowhere, but must be finite like any other. */
static float measure_empty_bags(const tile *part, const home_scratch *scratch)
{
    const feature_view *key = part->fan->key;
    sb_matrix sink = {scratch->discarded, 0, part->by_bag.columns, .stride = 0};
    for (int64_t bag = part->bags.begin; bag < part->bags.end; bag++) {
        scratch->empty_bags[sink.rows] = (uint32_t)bag;
        sink.rows += feature_bag_length(key, bag) == 0;
    }
    return part->kernels->gather(sink, part->by_bag, scratch->empty_bags, NULL, CACHED);
}

/* Returns the largest magnitude among the tile's bags. */
static float fill_parcels(const tile *part, const home_scratch *scratch, caching how)
{
    const fan *f = part->fan;
    if (!f->first_parcel->bags) {
        return copy_bags(part, vectors_in(part, f->first_parcel), part->by_bag, how);
    }
    float largest = f->key->has_empty_bag ? measure_empty_bags(part, scratch) : 0;
    for (int64_t s = 0; s < f->shard_count; s++) {
        const parcel *p = fan_parcel(f, s);
        range listed = listed_bags(part, p);
        float copied = part->kernels->gather(matrix_rows(vectors_in(part, p), listed), part->by_bag,
                                             p->bags + listed.begin, part->scales, how);
        largest = larger_magnitude(largest, copied);
    }
    return largest;
}

static void reduce_tile(const void *subject, task t)
{
    const pass *p = subject;
    home_scratch *own = &p->scratch[t.thread];
    tile part = tile_of(p, t);
    if (part.fan->key->inverse) {
        matrix_clear(part.by_bag);
        part.kernels->scatter_add(part.by_bag, part.by_sample, part.fan->key->inverse);
    }
    own->largest = larger_magnitude(own->largest, fill_parcels(&part, own, p->route->caching));
}

float home_reduce(const route *r, home_scratch *scratch, sb_matrix gradient)
{
    team_run(r->team, (task_list){reduce_tile, work_of_fan, &(pass){r, scratch, gradient, true},
                                  r->fan_count, true});
    float largest = 0;
    for (home_scratch *own = scratch; own < scratch + r->team.size; own++) {
        largest = larger_magnitude(largest, own->largest);
        own->largest = 0;
    }
    return largest;
}
