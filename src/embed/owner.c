/* Allocating shards, and pooling. */
#include "embed/owner.h"

/* Pooling an id besides its floats, in floats moved. */
enum { ID_WORK = 8 };

static update_kind update_kind_of(const plan *p, const table_plan *placement)
{
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        return UPDATE_REPLICA;
    }
    return shares_squares(p->request, placement->strip_count) ? UPDATE_STRIP : UPDATE_ALONE;
}

sb_status owner_init(arena *memory, const plan *p, const route *r, uint64_t seed, owner *o)
{
    int rank = r->context->rank;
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
            SB_TRY(status_at(parameters_create(memory, request->optimizer.type, table->dtype,
                                               range_size(s->rows), range_size(s->columns),
                                               &owned->parameters),
                             "table \"%s\" on rank %d", table->name, rank));
            owned->parameters.rounding =
                (rounding){random_key(random_key(seed, "rounding"), table->name), s->rows.begin,
                           s->columns.begin};
        }
    }
    return RESERVE(memory, o->scratch, r->team.size);
}

typedef struct pooling {
    const owner *owner;
    const route *route;
} pooling;

static int64_t work_to_pool(const void *subject, int64_t item)
{
    const parcel *p = &((const pooling *)subject)->route->parcels[OWNER].items[item];
    return (int64_t)p->id_count * (p->dim + ID_WORK);
}

static void pool_bags(const void *subject, task t)
{
    const pooling *all = subject;
    const route *r = all->route;
    const parcel *p = &r->parcels[OWNER].items[t.item];
    range bags = task_bags(t, parcel_bags(p));
    r->context->kernels->pool(matrix_rows(p->output, bags),
                              &all->owner->shards[p->owned].parameters,
                              bag_list_slice(parcel_bags(p), bags), r->caching);
}

void owner_pool(const owner *o, const route *r)
{
    team_run(r->team,
             (chore){pool_bags, work_to_pool, &(pooling){o, r}, r->parcels[OWNER].count, true});
}
