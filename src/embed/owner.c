/* Starting weights and pooling. A rank is the first to touch its shards,
 * which puts them in the NUMA domain of its cores. */
#include "embed/owner.h"

#include "core/bf16.h"

/* Drawing a weight, and pooling an id besides its floats, in floats moved. */
enum { DRAW_WORK = 4, ID_WORK = 8 };

typedef struct start {
    const owner *owner;
    const table_set *tables;
    uint64_t seed;
} start;

static int64_t work_to_start(const void *subject, int64_t item)
{
    sb_matrix shape = ((const start *)subject)->owner->shards[item].parameters.weights;
    return shape.rows * shape.columns * DRAW_WORK;
}

/* A weight depends on the seed, the table's name, its row and its column, and on no plan. */
static void start_rows(const void *subject, task t)
{
    const start *all = subject;
    const owned_shard *s = &all->owner->shards[t.item];
    const sb_table *table = &all->tables->tables[s->table_index];
    const parameters p = s->parameters;
    uint64_t table_key = random_key(random_key(all->seed, "tables"), table->name);
    uint64_t first_column = (uint64_t)s->shard->columns.begin;
    double scale = table->init_scale;
    range rows = task_range(t, p.weights.rows);
    for (int64_t row = rows.begin, at = row * p.weights.columns; row < rows.end; row++) {
        uint64_t row_key = random_bits(table_key, (uint64_t)(s->shard->rows.begin + row));
        for (int64_t column = 0; column < p.weights.columns; column++, at++) {
            float weight = random_within(row_key, first_column + (uint64_t)column, scale);
            if (p.bf16) {
                p.bf16[at] = bf16_nearest(weight);
            } else {
                p.weights.data[at] = weight;
            }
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

void owner_draw_weights(const owner *o, const route *r, uint64_t seed)
{
    team_run(r->team, (chore){start_rows, work_to_start, &(start){o, r->tables, seed},
                              o->shard_count, true});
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
