/* Starting weights, pooling and updates, shard by shard. A rank is the first to touch its shards,
 * which puts them in the NUMA domain of its cores. */
#include "embed/owner.h"

#include "core/random.h"

/* A weight depends on the seed, the table's name, its row and its column, and on no plan. */
static void initialise(sb_matrix weights, const shard *s, const sb_table *table, uint64_t seed)
{
    uint64_t table_key = random_key(random_key(seed, "tables"), table->name);
    uint64_t first_column = (uint64_t)s->columns.begin;
    double scale = table->init_scale;
    for (int64_t row = 0; row < weights.rows; row++) {
        uint64_t row_key = random_bits(table_key, (uint64_t)(s->rows.begin + row));
        float *values = matrix_row(weights, row);
        for (int64_t column = 0; column < weights.columns; column++) {
            values[column] = random_within(row_key, first_column + (uint64_t)column, scale);
        }
    }
}

static update_kind update_kind_of(const plan *p, const table_plan *placement)
{
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        return UPDATE_REPLICA;
    }
    return shares_squares(p->request, placement->strip_count) ? UPDATE_STRIP : UPDATE_ALONE;
}

sb_status owner_init(arena *memory, const plan *p, int rank, uint64_t seed, owner *o)
{
    const plan_request *request = p->request;
    range parcels = {0, 0};
    for (int64_t t = 0; t < request->tables.count; t++) {
        const sb_table *table = &request->tables.tables[t];
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < grid_end(placement); s++) {
            if (shard_owner(s, rank) != rank) {
                continue;
            }
            int64_t homes = range_size(shard_homes(s, rank, request->cluster.rank_count));
            parcels = (range){parcels.end, parcels.end + table->feature_count * homes};
            SB_TRY(RESERVE(memory, o->shards, o->shard_count + 1));
            owned_shard *owned = &o->shards[o->shard_count++];
            *owned = (owned_shard){t, s, update_kind_of(p, placement), .parcels = parcels};
            SB_TRY(status_at(parameters_create(memory, request->optimizer.type, range_size(s->rows),
                                               range_size(s->columns), &owned->parameters),
                             "table \"%s\" on rank %d", table->name, rank));
            initialise(owned->parameters.weights, s, table, seed);
        }
    }
    return SB_OK;
}

sb_status owner_reserve(arena *memory, owner *o, const route *r)
{
    for (const owned_shard *s = o->shards; s < o->shards + o->shard_count; s++) {
        if (s->kind != UPDATE_STRIP) {
            SB_TRY(transpose_reserve(memory, owned_parcels(s, r), &o->scratch));
        }
    }
    return SB_OK;
}

row_gradients owned_gradients(const owned_shard *s, const route *r,
                              const transpose_scratch *scratch)
{
    return transpose(owned_parcels(s, r), s->parameters.weights.rows, r->vectors.buffer, scratch);
}

void owner_pool(const owner *o, const route *r)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        parcel_list parcels = owned_parcels(&o->shards[i], r);
        for (const parcel *p = parcels.items; p < parcels.items + parcels.count; p++) {
            r->context->kernels->pool(parcel_vectors(p), o->shards[i].parameters.weights,
                                      (bag_list){p->bag_count, p->ends, p->ids, p->weights});
        }
    }
}

void owner_update(const owner *o, const route *r, const optimizer_step *step)
{
    for (const owned_shard *s = o->shards; s < o->shards + o->shard_count; s++) {
        if (s->kind == UPDATE_ALONE) {
            row_gradients work = owned_gradients(s, r, &o->scratch);
            r->context->kernels->update_rows(&s->parameters, step, &work);
        }
    }
}
