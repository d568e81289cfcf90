/* Rows by id, outside a step. Each id makes a slip for each shard that has some of its row. The
 * slips go to the owners, and for a read they come back filled in. */
#include "batch/fit.h"
#include "core/handle.h"
#include "embed/collection.h"
#include "embed/keyed.h"
#include "embed/row.h"

/* The shard's columns of the row follow it. */
typedef struct slip {
    uint32_t shard; /* among the table's */
    uint32_t is_found;
    uint32_t id[2];
} slip;

enum { SLIP_WORDS = sizeof(slip) / WORD_BYTES };

typedef struct visit {
    sb_collection *collection;
    int64_t table;
    sb_ints ids;
    sb_matrix rows;
    bool writes;
    bool *found;
    exchange sizes;
    exchange slips;
    owned_shard **owned; /* for each of the table's shards that this rank has */
} visit;

/* What the home does with one slip. */
typedef void slip_task(visit *v, int64_t position, const shard *s, int peer);

static const table_plan *placement_of(const visit *v)
{
    return &v->collection->plan.placements[v->table];
}

/* A replica is read at home, and written on every rank. */
static void for_each_slip(visit *v, slip_task *run)
{
    const sb_context *context = v->collection->context;
    const sb_table *table = &v->collection->request.tables.tables[v->table];
    const table_plan *placement = placement_of(v);
    for (int64_t i = 0; i < v->ids.count; i++) {
        int64_t block = shard_of_row(placement->shards, placement->block_count,
                                     table_spot(table, ints_at(v->ids, i)));
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            const shard *s = grid_shard(placement, strip, block);
            int first = shard_owner(s, v->writes ? 0 : context->rank);
            int last = shard_owner(s, v->writes ? context->size - 1 : context->rank);
            for (int peer = first; peer <= last; peer++) {
                run(v, i, s, peer);
            }
        }
    }
}

static void claim_slip(visit *v, int64_t position, const shard *s, int peer)
{
    (void)position;
    exchange_claim(&v->slips, HOME, peer, SLIP_WORDS + range_size(s->columns));
}

static slip *take_slip(visit *v, const shard *s, int peer)
{
    return exchange_take(&v->slips, HOME, peer, SLIP_WORDS + range_size(s->columns));
}

static void fill_slip(visit *v, int64_t position, const shard *s, int peer)
{
    slip *filled = take_slip(v, s, peer);
    filled->shard = (uint32_t)(s - placement_of(v)->shards);
    memcpy(filled->id, &(int64_t){ints_at(v->ids, position)}, sizeof filled->id);
    if (v->writes) {
        memcpy(filled + 1, matrix_row(v->rows, position) + s->columns.begin,
               (size_t)range_size(s->columns) * sizeof(float));
    }
}

static void read_slip(visit *v, int64_t position, const shard *s, int peer)
{
    const slip *answer = take_slip(v, s, peer);
    memcpy(matrix_row(v->rows, position) + s->columns.begin, answer + 1,
           (size_t)range_size(s->columns) * sizeof(float));
    if (v->found) {
        v->found[position] = answer->is_found;
    }
}

/* A read finds zeros in the slip. Returns the ids that had no row. */
static int64_t serve_slips(visit *v, int peer)
{
    uint32_t step = collection_coming_step(v->collection);
    int64_t missed = 0;
    while (v->slips.sides[OWNER].taken[peer] < v->slips.sides[OWNER].words[peer]) {
        slip *asked = exchange_take(&v->slips, OWNER, peer, SLIP_WORDS);
        owned_shard *s = v->owned[asked->shard];
        float *values = exchange_take(&v->slips, OWNER, peer, range_size(s->shard->columns));
        int64_t id = 0;
        memcpy(&id, asked->id, sizeof id);
        int64_t row = v->writes ? owned_claim_row(s, id, step) : owned_find_row(s, id);
        asked->is_found = row >= 0;
        missed += row < 0;
        if (row >= 0 && v->writes) {
            row_write(s, row, values, step);
        } else if (row >= 0) {
            row_read(s, row, values);
        }
    }
    return missed;
}

static sb_status check_arguments(visit *v)
{
    SB_TRY(collection_check_table(v->collection, v->table));
    const sb_table *table = &v->collection->request.tables.tables[v->table];
    if (v->ids.count < 0 || (unsigned)v->ids.type > SB_INT32 ||
        (v->ids.count > 0 && !v->ids.data)) {
        return REFUSE("the ids need their data, their count, and SB_INT64 or SB_INT32");
    }
    SB_TRY(status_at(matrix_import(&v->rows, v->ids.count, table->dim, "matrix of rows"),
                     "table \"%s\"", table->name));
    SB_TRY(fit_ids(v->ids, table));
    for (int64_t i = 0; v->writes && i < v->rows.rows; i++) {
        if (floats_find_not_finite(matrix_row(v->rows, i), table->dim) >= 0) {
            return REFUSE("table \"%s\": the row at position %" PRId64 " is not finite",
                          table->name, i);
        }
    }
    return SB_OK;
}

static sb_status prepare(arena *memory, visit *v)
{
    const sb_collection *c = v->collection;
    SB_TRY(status_at(check_arguments(v), "rank %d", c->context->rank));
    const table_plan *placement = placement_of(v);
    SB_TRY(RESERVE(memory, v->owned, grid_end(placement) - placement->shards));
    for (owned_shard *s = c->owner.shards; s < c->owner.shards + c->owner.shard_count; s++) {
        if (s->table_index == v->table) {
            v->owned[s->shard - placement->shards] = s;
        }
    }
    SB_TRY(exchange_init_sizes(memory, c->context, &v->sizes));
    return exchange_init(memory, c->context, &v->slips);
}

static sb_status pay_visit(visit *v, const char *name)
{
    SCOPED_ARENA(scratch);
    sb_context *context = v->collection->context;
    SB_TRY(collection_enter_table(v->collection, name, v->table, prepare(&scratch, v)));
    for_each_slip(v, claim_slip);
    SB_TRY(exchange_tell_sizes(&v->slips, &v->sizes));
    SB_TRY_ALL(context, exchange_reserve(&scratch, &v->slips));
    for_each_slip(v, fill_slip);
    SB_TRY(exchange_run(&v->slips, HOME, DOING_OTHER));
    int64_t missed = 0;
    for (int peer = 0; peer < context->size; peer++) {
        missed += serve_slips(v, peer);
    }
    if (v->writes) {
        return sb_context_agree(
            context, missed == 0 ? SB_OK
                                 : REFUSE("table \"%s\" is too full: some ids got no row, and the "
                                          "rest were written; give it more rows",
                                          v->collection->request.tables.tables[v->table].name));
    }
    SB_TRY(exchange_run(&v->slips, OWNER, DOING_OTHER));
    exchange_rewind(&v->slips);
    for_each_slip(v, read_slip);
    return SB_OK;
}

sb_status sb_collection_read_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                  sb_matrix rows, bool *found)
{
    visit v = {collection, table, ids, .rows = rows};
    v.found = found;
    return pay_visit(&v, __func__);
}

sb_status sb_collection_write_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                   sb_matrix rows)
{
    return pay_visit(&(visit){collection, table, ids, rows, .writes = true}, __func__);
}
