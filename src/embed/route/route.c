/* Lists a route's parcels by the plan, and lays out their vectors. */
#include "embed/route/route.h"

static sb_status add_parcel(arena *memory, route *r, side s, int peer, parcel added)
{
    parcel_list *list = &r->parcels[s];
    SB_TRY(RESERVE(memory, list->items, list->count + 1));
    added.peer = peer;
    list->items[list->count++] = added;
    return SB_OK;
}

/* `owned` is the number that the shard has among this rank's, if it is one of them. */
static sb_status add_shard_parcels(arena *memory, route *r, int64_t table_index, const shard *s,
                                   uint32_t owned)
{
    const table_set *tables = r->features.tables;
    int rank = r->context->rank;
    int owner = shard_owner(s, rank);
    range homes = shard_homes(s, rank, r->context->size);
    parcel added = {&tables->tables[table_index], .dim = (uint32_t)range_size(s->columns),
                    .owned = owned};
    for (int64_t feature = 0; feature < added.table->feature_count; feature++) {
        added.feature = (uint32_t)(tables->first_features[table_index] + feature);
        SB_TRY(add_parcel(memory, r, HOME, owner, added));
        for (int64_t home = homes.begin; owner == rank && home < homes.end; home++) {
            SB_TRY(add_parcel(memory, r, OWNER, (int)home, added));
        }
    }
    return SB_OK;
}

static void link_own_parcels(const route *r)
{
    parcel *at_home = r->parcels[HOME].items;
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        if (r->parcels[OWNER].items[i].peer == r->context->rank) {
            while (at_home->peer != r->context->rank) {
                at_home++;
            }
            (at_home++)->at_owner = &r->parcels[OWNER].items[i];
        }
    }
}

static sb_status add_feature_routes(arena *memory, const plan *p, route *r)
{
    const table_set *tables = &p->request->tables;
    parcel *strip_parcels = r->parcels[HOME].items;
    for (int64_t t = 0; t < tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        const lookup_feature *features = &r->features.items[tables->first_features[t]];
        int64_t feature_count = tables->tables[t].feature_count;
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            SB_TRY(RESERVE(memory, r->feature_routes, r->feature_route_count + feature_count));
            for (int64_t f = 0; f < feature_count; f++) {
                r->feature_routes[r->feature_route_count++] =
                    (feature_route){&features[f], grid_shard(placement, strip, 0),
                                    placement->block_count, .first_parcel = strip_parcels + f};
            }
            strip_parcels += placement->block_count * feature_count;
        }
    }
    return SB_OK;
}

sb_status route_init(arena *memory, const plan *p, exchange *vectors, route *r)
{
    sb_context *context = vectors->context;
    const table_set *tables = &p->request->tables;
    *r = (route){.context = context, .team = vectors->team, .vectors = vectors};
    SB_TRY(RESERVE(memory, r->is_weighted, context->size));
    SB_TRY(features_init(memory, tables, p->request->dedup, r->team, &r->features));
    SB_TRY(exchange_init(memory, context, &r->counts));
    SB_TRY(exchange_init(memory, context, &r->ids));
    uint32_t owned = 0;
    for (int64_t t = 0; t < tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < grid_end(placement); s++) {
            SB_TRY(add_shard_parcels(memory, r, t, s, owned));
            owned += shard_owner(s, context->rank) == context->rank;
        }
    }
    link_own_parcels(r);
    return add_feature_routes(memory, p, r);
}

/* Of the caller's matrix and of the unpooled features. A model reads other rows while in cache. */
static int64_t output_floats(const lookup_features *all)
{
    int64_t floats = all->batch.sample_count * all->width;
    for (const lookup_feature *f = all->items; f < all->items + all->tables->feature_count; f++) {
        floats += feature_pooling(f->of) == SB_POOLING_NONE ? f->row_count * f->of->table->dim : 0;
    }
    return floats;
}

sb_status route_reserve_vectors(arena *memory, route *r)
{
    r->caching = caching_for(output_floats(&r->features), r->team.size);
    exchange_reset(r->vectors);
    for (side s = HOME; s <= OWNER; s++) {
        for (int64_t i = 0; i < r->parcels[s].count; i++) {
            const parcel *p = &r->parcels[s].items[i];
            exchange_claim(r->vectors, s, p->peer, (int64_t)p->bag_count * p->dim);
        }
    }
    SB_TRY(exchange_reserve(memory, r->vectors));
    for (side s = HOME; s <= OWNER; s++) {
        for (int64_t i = 0; i < r->parcels[s].count; i++) {
            parcel *p = &r->parcels[s].items[i];
            float *taken = exchange_take(r->vectors, s, p->peer, (int64_t)p->bag_count * p->dim);
            p->vector_offset = (uint32_t)(taken - r->vectors->buffer);
            p->output = parcel_vectors(r, p);
        }
    }
    return SB_OK;
}
