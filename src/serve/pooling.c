/* Deduplicates and pools a feature, as a training step does. An image's rows lie partly in
 * its export and partly in overlays, so the kernel gets the address of each and none is copied. */
#include "serve/pooling.h"

static sb_status reserve(arena *memory, pooler *p, const feature_view *feature,
                         int64_t vector_count)
{
    if (vector_count > p->vector_capacity) {
        SB_TRY(RESERVE_AMPLY(memory, p->ends, vector_count));
        SB_TRY(RESERVE_AMPLY(memory, p->mean_scales, vector_count));
        p->vector_capacity = vector_count;
    }
    if (feature->ids.count > p->id_capacity) {
        SB_TRY(RESERVE_AMPLY(memory, p->rows, feature->ids.count));
        SB_TRY(RESERVE_AMPLY(memory, p->addresses, feature->ids.count));
        SB_TRY(RESERVE_AMPLY(memory, p->weights, feature->ids.count));
        p->id_capacity = feature->ids.count;
    }
    return SB_OK;
}

/* If no two bags are equal, the excerpt stays as it is, so that it may need no inverse. */
static sb_status deduplicate(arena *memory, pooler *p, excerpt *bags)
{
    excerpt distinct = *bags;
    SB_TRY(distinct_reserve(memory, bags, &p->index, &p->distinct));
    distinct_buffers result = {.bags = p->distinct.bags};
    SB_TRY(BUMP(p->output, result.inverse, bags->sample_count));
    distinct_bags(p->index, result, &distinct);
    *bags = distinct.bag_count < bags->bag_count ? distinct : *bags;
    return SB_OK;
}

/* The ids of an excerpt's bags, with no gaps between the bags. */
typedef struct id_list {
    sb_ints ids;
    const float *weights; /* or NULL */
} id_list;

static id_list list_ids(const pooler *p, const feature_view *feature, const excerpt *bags)
{
    if (!bags->bags) {
        return (id_list){feature->ids, feature->weights};
    }
    float *weights = feature->weights ? p->weights : NULL;
    excerpt_copy_values(bags, p->rows, SB_INT64, weights);
    return (id_list){{p->rows, excerpt_id_count(bags), SB_INT64}, weights};
}

/* Gives the row of each id, and starts to fetch the overlays' entries for those rows. */
static sb_ints find_rows(const pooler *p, const served_table *t, sb_ints ids)
{
    sb_ints rows = ids;
    if (t->table->keyed) {
        overlay_prefetch(t->index.moved, ids);
        for (int64_t i = 0; i < ids.count; i++) {
            p->rows[i] = key_index_find(&t->index, (uint64_t)ints_at(ids, i));
        }
        rows = (sb_ints){p->rows, ids.count, SB_INT64};
    }
    if (t->weights->patch) {
        overlay_prefetch(t->weights->patch, rows);
        overlay_prefetch(t->scales ? t->scales->patch : NULL, rows);
    }
    return rows;
}

/* Lists the address of each id's row, if it has one. An int8 row's scale joins the id's weight. */
static bag_list list_addresses(const pooler *p, const served_feature *f,
                               const feature_view *feature, const excerpt *bags)
{
    const served_table *t = f->table;
    bool is_by_id = f->pooling == SB_POOLING_NONE;
    id_list given = list_ids(p, feature, bags);
    sb_ints rows = find_rows(p, t, given.ids);
    bool is_weighted = given.weights || t->scales;
    uint32_t count = 0;
    int64_t vector_count = is_by_id ? rows.count : bags->bag_count;
    for (int64_t bag = 0, i = 0; bag < vector_count; bag++) {
        int64_t end = i + (is_by_id ? 1 : feature_bag_length(feature, index_at(bags->bags, bag)));
        for (; i < end; i++) {
            int64_t row = ints_at(rows, i);
            if (row >= t->weights->whole.shape.rows) {
                continue;
            }
            if (is_weighted) {
                p->weights[count] = (given.weights ? given.weights[i] : 1) *
                                    (t->scales ? *(const float *)image_row(t->scales, row) : 1);
            }
            p->addresses[count++] = image_row(t->weights, row);
        }
        p->ends[bag] = count;
    }
    return (bag_list){vector_count, p->ends, .weights = is_weighted ? p->weights : NULL};
}

static const float *mean_scales(const pooler *p, const feature_view *feature, const excerpt *bags)
{
    for (int64_t bag = 0; bag < bags->bag_count; bag++) {
        uint32_t length = feature_bag_length(feature, index_at(bags->bags, bag));
        p->mean_scales[bag] = 1 / (float)max64(length, 1);
    }
    return p->mean_scales;
}

/* Gives every id of the bags a row, and its weight if it has one. */
static sb_status lay_out_unpooled(const pooler *p, const excerpt *bags, feature_rows *rows)
{
    const feature_view *feature = bags->feature;
    int64_t *offsets = NULL;
    float *weights = NULL;
    SB_TRY(BUMP(p->output, offsets, bags->bag_count + 1));
    SB_TRY(feature->weights ? BUMP(p->output, weights, excerpt_id_count(bags)) : SB_OK);
    offsets[0] = 0;
    for (int64_t i = 0; i < bags->bag_count; i++) {
        int64_t bag = index_at(bags->bags, i);
        offsets[i + 1] = offsets[i] + feature_bag_length(feature, bag);
        if (weights) {
            memcpy(weights + offsets[i], feature->weights + feature->offsets[bag],
                   feature_bag_length(feature, bag) * sizeof *weights);
        }
    }
    rows->vectors.value.rows = offsets[bags->bag_count];
    rows->offsets = offsets;
    rows->weights = weights;
    return SB_OK;
}

sb_status pooler_pool(arena *memory, pooler *p, const served_feature *f,
                      const feature_view *feature, int64_t sample_count, feature_rows *pooled)
{
    const served_table *t = f->table;
    excerpt bags = excerpt_whole(feature, sample_count);
    SB_TRY(bags.bag_count > 1 ? deduplicate(memory, p, &bags) : SB_OK);
    *pooled = (feature_rows){{.value = matrix_of(NULL, bags.bag_count, t->table->dim)},
                             .inverse = bags.inverse};
    SB_TRY(f->pooling == SB_POOLING_NONE ? lay_out_unpooled(p, &bags, pooled) : SB_OK);
    sb_matrix *vectors = &pooled->vectors.value;
    SB_TRY(reserve(memory, p, feature, vectors->rows));
    SB_TRY(BUMP(p->output, vectors->data, vectors->rows * vectors->columns));
    p->kernels->pool_at(*vectors, p->addresses, t->type, list_addresses(p, f, feature, &bags));
    if (f->pooling == SB_POOLING_MEAN) {
        p->kernels->gather(*vectors, *vectors, NULL, mean_scales(p, feature, &bags), CACHED);
    }
    return SB_OK;
}
