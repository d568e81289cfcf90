/* Lists a route's features by the plan, and finds this rank's shards among theirs. */
#include "embed/route/route.h"

static sb_status add_strip(arena *memory, route *r, const lookup_feature *features,
                           const shard *shards, int64_t shard_count, uint32_t *owned_count)
{
    const int *node_of = r->context->nodes.node_of;
    int rank = r->context->rank;
    int64_t feature_count = features->of->table->feature_count;
    SB_TRY(RESERVE(memory, r->feature_routes, r->feature_route_count + feature_count));
    for (int64_t f = 0; f < feature_count; f++) {
        r->feature_routes[r->feature_route_count++] =
            (feature_route){&features[f], shards,
                            shard_count,  (uint32_t)range_size(shards->columns),
                            *owned_count, .first_slot = (uint32_t)(r->slot_count + f)};
    }
    for (int64_t block = 0; block < shard_count; block++) {
        int owner = shard_owner(&shards[block], rank);
        r->node_slot_count += node_of[owner] == node_of[rank] ? feature_count : 0;
        if (owner == rank) {
            SB_TRY(RESERVE(memory, r->owned_blocks, *owned_count + 1));
            r->owned_blocks[(*owned_count)++] = (uint32_t)block;
            r->slot_count += feature_count;
        }
    }
    return SB_OK;
}

sb_status route_init(arena *memory, const plan *p, const passage *vectors, route *r)
{
    sb_context *context = vectors->context;
    const table_set *tables = &p->request->tables;
    *r = (route){.context = context, .team = vectors->at[HOME]->team, .vectors = vectors};
    SB_TRY(features_init(memory, tables, p->request->dedup, r->team, &r->features));
    SB_TRY(passage_init(memory, context, vectors->is_relayed, &r->ids));
    uint32_t owned_count = 0;
    for (int64_t t = 0; t < tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            SB_TRY(add_strip(memory, r, &r->features.items[tables->first_features[t]],
                             grid_shard(placement, strip, 0), placement->block_count,
                             &owned_count));
        }
    }
    SB_TRY(RESERVE(memory, r->slot_starts, r->slot_count + 1));
    return RESERVE(memory, r->arriving_words, context->size);
}

parcel route_read_parcel(const route *r, uint32_t *words)
{
    parcel_header header;
    memcpy(&header, words, sizeof header);
    const feature_route *f = &r->feature_routes[header.feature_route];
    parcel p = {.table = f->feature->of->table,
                .feature_route = header.feature_route,
                .block = header.block,
                .dim = f->dim,
                .bag_count = header.bag_count,
                .id_count = header.id_count,
                .is_weighted = header.is_weighted,
                .has_places = header.has_places};
    parcel_point_into(&p, words);
    return p;
}
