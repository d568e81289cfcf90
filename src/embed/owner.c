/* Starting weights, pooling and updates, shard by shard. */
#include "embed/owner.h"

#include "core/random.h"

/* A weight depends on the seed, the table's name, its row and its column, and on no plan. */
static void initialise(sb_matrix weights, int64_t first_row, const sb_table *table, uint64_t seed)
{
    uint64_t table_key = random_key(random_key(seed, "tables"), table->name);
    double scale = table->init_scale;
    for (int64_t row = 0; row < weights.rows; row++) {
        uint64_t row_key = random_bits(table_key, (uint64_t)(first_row + row));
        float *values = matrix_row(weights, row);
        for (int64_t column = 0; column < weights.columns; column++) {
            values[column] = random_within(row_key, (uint64_t)column, scale);
        }
    }
}

sb_status owner_init(arena *memory, const plan *p, int rank, sb_optimizer_type optimizer,
                     uint64_t seed, owner *o)
{
    range parcels = {0, 0};
    for (int64_t t = 0; t < p->tables->count; t++) {
        const sb_table *table = &p->tables->tables[t];
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < placement->shards + placement->shard_count;
             s++) {
            if (s->rank != rank) {
                continue;
            }
            parcels = (range){parcels.end, parcels.end + table->feature_count * p->rank_count};
            SB_TRY(RESERVE(memory, o->shards, o->shard_count + 1));
            owned_shard *owned = &o->shards[o->shard_count++];
            *owned = (owned_shard){t, s->rows.begin, .parcels = parcels};
            SB_TRY(status_at(parameters_create(memory, optimizer, range_size(s->rows), table->dim,
                                               &owned->parameters),
                             "table \"%s\" on rank %d", table->name, rank));
            initialise(owned->parameters.weights, owned->first_row, table, seed);
        }
    }
    return SB_OK;
}

static parcel_list parcels_of(const owned_shard *s, const route *r)
{
    return (parcel_list){r->parcels[OWNER].items + s->parcels.begin, range_size(s->parcels)};
}

sb_status owner_reserve(arena *memory, owner *o, const route *r)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        SB_TRY(transpose_reserve(memory, parcels_of(&o->shards[i], r), &o->scratch));
    }
    return SB_OK;
}

void owner_pool(const owner *o, const route *r)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        parcel_list parcels = parcels_of(&o->shards[i], r);
        for (const parcel *p = parcels.items; p < parcels.items + parcels.count; p++) {
            r->context->kernels->pool(parcel_vectors(p), o->shards[i].parameters.weights,
                                      (bag_list){p->bag_count, p->ends, p->ids, p->weights});
        }
    }
}

void owner_update(const owner *o, const route *r, const optimizer_step *step)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        row_gradients work =
            transpose(parcels_of(s, r), s->parameters.weights.rows, r->vectors.buffer, &o->scratch);
        r->context->kernels->update_rows(&s->parameters, step, &work);
    }
}
