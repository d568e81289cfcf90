/* Lists a route's parcels and fans by the plan, and lays out their vectors. */
#include "embed/route.h"

static sb_status add_parcel(arena *memory, route *r, side s, int peer, parcel added)
{
    parcel_list *list = &r->parcels[s];
    SB_TRY(RESERVE(memory, list->items, list->count + 1));
    added.peer = peer;
    list->items[list->count++] = added;
    return SB_OK;
}

/* `owned` counts this rank's shards before this one. */
static sb_status add_shard_parcels(arena *memory, route *r, const sb_table *table, const shard *s,
                                   uint32_t owned)
{
    int rank = r->context->rank;
    int owner = shard_owner(s, rank);
    range homes = shard_homes(s, rank, r->context->size);
    parcel added = {table, .dim = (uint32_t)range_size(s->columns), .owned = owned};
    for (int64_t feature = 0; feature < table->feature_count; feature++) {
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

static fan fan_of(const route *r, const table_feature *l, const table_plan *placement,
                  int64_t strip, parcel *strip_parcels)
{
    fan f = {.lookup = l,
             .shards = grid_shard(placement, strip, 0),
             .shard_count = placement->block_count,
             .key = &r->dedup.features[l->name_index].sent,
             .first_parcel = strip_parcels + l->feature_index};
    if (l->table->pooling == SB_POOLING_NONE) {
        f.sequence = &r->sequences[l - r->tables->features];
        f.key = &f.sequence->key;
    }
    return f;
}

static sb_status add_fans(arena *memory, const plan *p, route *r)
{
    parcel *strip_parcels = r->parcels[HOME].items;
    for (int64_t t = 0; t < r->tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        const table_feature *first = &r->tables->features[r->tables->first_features[t]];
        int64_t feature_count = first->table->feature_count;
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            SB_TRY(RESERVE(memory, r->fans, r->fan_count + feature_count));
            for (const table_feature *l = first; l < first + feature_count; l++) {
                r->fans[r->fan_count++] = fan_of(r, l, placement, strip, strip_parcels);
            }
            strip_parcels += placement->block_count * feature_count;
        }
    }
    return SB_OK;
}

sb_status route_init(arena *memory, const plan *p, exchange *vectors, route *r)
{
    sb_context *context = vectors->context;
    *r = (route){.context = context,
                 .team = vectors->team,
                 .tables = &p->request->tables,
                 .vectors = vectors};
    SB_TRY(RESERVE(memory, r->is_weighted, context->size));
    SB_TRY(RESERVE(memory, r->sequences, r->tables->feature_count));
    SB_TRY(dedup_init(memory, r->tables, p->request->dedup, r->team, &r->dedup));
    SB_TRY(exchange_init(memory, context, &r->counts));
    SB_TRY(exchange_init(memory, context, &r->ids));
    uint32_t owned = 0;
    for (int64_t t = 0; t < r->tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < grid_end(placement); s++) {
            SB_TRY(add_shard_parcels(memory, r, &r->tables->tables[t], s, owned));
            owned += shard_owner(s, context->rank) == context->rank;
        }
    }
    link_own_parcels(r);
    return add_fans(memory, p, r);
}

sb_status route_reserve_vectors(arena *memory, route *r)
{
    r->caching = caching_for(r->batch.sample_count * r->tables->width, r->team.size);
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
            p->vectors = exchange_take(r->vectors, s, p->peer, (int64_t)p->bag_count * p->dim);
            p->output = parcel_vectors(p);
        }
    }
    return SB_OK;
}
