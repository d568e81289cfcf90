/* Allocates a rank's shards, and pools bags in them. */
#include "embed/owner.h"

/* What reading an id's row costs besides its floats, in floats moved. */
enum { ID_WORK = 8 };

static update_kind update_kind_of(const plan *p, int64_t table)
{
    const table_plan *placement = &p->placements[table];
    if (p->request->tables.tables[table].frozen) {
        return UPDATE_NONE;
    }
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        return UPDATE_REPLICA;
    }
    return shares_squares(p->request, table, placement->strip_count) ? UPDATE_STRIP : UPDATE_ALONE;
}

static sb_status allocate_directory(arena *memory, owned_shard *s)
{
    key_directory *ids = &s->directory;
    ids->held = (key_map){s->table->rows, .rows = s->shard->rows};
    if (table_counts_ids(s->table)) {
        ids->waiting = ids->held;
        SB_TRY(key_map_init(memory, &ids->waiting));
        SB_TRY(RESERVE(memory, ids->counts, range_size(s->shard->rows)));
    }
    return key_map_init(memory, &ids->held);
}

static sb_status allocate_shard(arena *memory, const plan_request *request, owned_shard *s)
{
    const sb_table *table = s->table;
    parameters *p = &s->parameters;
    int64_t rows = range_size(s->shard->rows);
    s->optimizer = table_optimizer(table, &request->optimizer);
    SB_TRY(parameters_create(memory, table_optimizer_type(table, s->optimizer), table->dtype,
                             rows + table->keyed, range_size(s->shard->columns), p));
    p->weights.rows = rows;
    p->rounding = (rounding){0, s->shard->rows.begin, s->shard->columns.begin};
    if (request->notes_changes) {
        SB_TRY(RESERVE(memory, p->changed, rows));
    }
    return table->keyed ? allocate_directory(memory, s) : SB_OK;
}

sb_status owner_init(arena *memory, const plan *p, const exchange *vectors, owner *o)
{
    int rank = vectors->context->rank;
    o->vectors = vectors;
    const plan_request *request = p->request;
    range slots = {0, 0};
    for (int64_t t = 0; t < request->tables.count; t++) {
        const sb_table *table = &request->tables.tables[t];
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < grid_end(placement); s++) {
            if (shard_owner(s, rank) != rank) {
                continue;
            }
            slots = (range){slots.end, slots.end + table->feature_count};
            SB_TRY(RESERVE(memory, o->shards, o->shard_count + 1));
            owned_shard *owned = &o->shards[o->shard_count++];
            *owned = (owned_shard){.table_index = t,
                                   .table = table,
                                   .shard = s,
                                   .kind = update_kind_of(p, t),
                                   .slots = slots};
            SB_TRY(status_at(allocate_shard(memory, request, owned), "table \"%s\" on rank %d",
                             table->name, rank));
        }
    }
    return RESERVE(memory, o->scratch, vectors->team.size);
}

void owner_set_seed(const owner *o, uint64_t seed)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        owned_shard *s = &o->shards[i];
        s->weight_stream = random_stream(random_stream(seed, "tables"), s->table->name);
        s->parameters.rounding.stream =
            random_stream(random_stream(seed, "rounding"), s->table->name);
    }
}

typedef struct parcel_pass {
    const owner *owner;
    const route *route;
    bag_visitor *visit;
} parcel_pass;

static int64_t work_of_parcel(const void *subject, int64_t item)
{
    const parcel *p = &((const parcel_pass *)subject)->route->parcels[OWNER].items[item];
    return (int64_t)p->id_count * (p->dim + ID_WORK);
}

static void visit_bags(const void *subject, task t)
{
    const parcel_pass *pass = subject;
    const parcel *p = &pass->route->parcels[OWNER].items[t.item];
    pass->visit(pass->route, p, &pass->owner->shards[p->owned].parameters,
                task_bags(t, parcel_bags(p)));
}

void owner_visit_bags(const owner *o, const route *r, bag_visitor *visit)
{
    team_run(r->team, (task_list){visit_bags, work_of_parcel, &(parcel_pass){o, r, visit},
                                  r->parcels[OWNER].count, true});
}

static void pool_bags(const route *r, const parcel *p, const parameters *table, range bags)
{
    r->context->kernels->pool(matrix_rows(p->output, bags), table,
                              bag_list_slice(parcel_bags(p), bags), r->caching);
}

void owner_pool(const owner *o, const route *r)
{
    owner_visit_bags(o, r, pool_bags);
}
