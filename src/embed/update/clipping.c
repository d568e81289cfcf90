/* The norm of the kept gradients, and their scaling. */
#include <float.h>

#include "base/handle.h"
#include "embed/update/kept.h"

static sb_status reserve_norm(sb_collection *c, const double *norm)
{
    SB_TRY(require_given(norm, "place for the norm"));
    SB_TRY(kept_list(c));
    int64_t most_ids = 0;
    for (int64_t i = 0; i < c->owner.shard_count; i++) {
        most_ids = max64(most_ids, c->owner.shards[i].arrivals.id_count);
    }
    return RESERVE_AMPLY(&c->memory, c->row_squares, most_ids);
}

static double square_of_shard(const sb_collection *c, owned_shard *s)
{
    updater all = updater_of_rank(&c->owner);
    row_gradients work = updater_gradients(all, s);
    updater_square_rows(all, c->row_squares, s->parameters.weights.columns, work);
    double sum = 0;
    for (int64_t row = 0; row < work.bags.count; row++) {
        sum += c->row_squares[row];
    }
    return sum;
}

/* The sort that this needs serves the step too. */
sb_status sb_collection_gradient_norm(sb_collection *collection, double *norm)
{
    const owner *o = &collection->owner;
    double of_shards = 0;
    double of_replicas = 0;
    SB_TRY(collection_enter(collection, __func__, reserve_norm(collection, norm)));
    kept_stop_sorting(collection);
    SB_TRY(replicas_sum_begin(&collection->replicas, o, updater_of_rank(o)));
    for (int64_t i = 0; i < o->shard_count; i++) {
        of_shards +=
            owned_is_replica(&o->shards[i]) ? 0 : square_of_shard(collection, &o->shards[i]);
    }
    SB_TRY(replicas_square_sums(&collection->replicas, o, &of_replicas));
    SB_TRY(comm_reduce_doubles(collection->context, COMM_SUM, &of_shards, 1));
    *norm = sqrt(of_shards + of_replicas);
    return SB_OK;
}

typedef struct scaling {
    const route *route;
    float scale;
} scaling;

static int64_t floats_of_parcel(const void *subject, int64_t item)
{
    const parcel *p = &((const scaling *)subject)->route->parcels[OWNER].items[item];
    return p->table->frozen ? 0 : parcel_vector_words(p);
}

static void scale_parcel(const void *subject, task t)
{
    const scaling s = *(const scaling *)subject;
    float *gradients =
        parcel_vectors(s.route->vectors->at[OWNER], &s.route->parcels[OWNER].items[t.item]).data;
    range share = task_range(t, floats_of_parcel(subject, t.item));
    for (int64_t i = share.begin; i < share.end; i++) {
        gradients[i] *= s.scale;
    }
}

sb_status sb_collection_scale_gradients(sb_collection *collection, double scale)
{
    SB_TRY(
        collection_enter_scale(collection, __func__, "scales for the gradients", scale, MOST_REAL));
    for (lookup *l = collection->lookups; l; l = l->next) {
        if (l->state == LOOKUP_KEPT) {
            team_run(collection->team, (task_list){scale_parcel, floats_of_parcel,
                                                   &(scaling){&l->route, (float)scale},
                                                   l->route.parcels[OWNER].count, true});
            /* A gradient that has overflowed stays infinite, so the bound must never come back down
             * from that. */
            double bound = l->gradient_bound;
            l->gradient_bound = bound <= FLT_MAX ? bound * scale : bound;
        }
    }
    return SB_OK;
}
