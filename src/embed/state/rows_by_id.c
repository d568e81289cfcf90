/* Reads and writes rows by id, outside a step. Each id makes a request for each shard that has some
 * of its row. The requests go to the owners, and for a read they come back filled in. */
#include "base/handle.h"
#include "batch/fit.h"
#include "embed/collection_private.h"
#include "embed/keyed/key_directory.h"
#include "embed/row.h"
#include "embed/state/local_rows.h"

/* In the exchange, each request is followed by the shard's columns of the row. */
typedef struct row_request {
    uint32_t shard; /* among the table's */
    uint32_t is_found;
    uint32_t id[2];
} row_request;

enum { REQUEST_WORDS = sizeof(row_request) / WORD_BYTES };

typedef struct row_access {
    sb_collection *collection;
    int64_t table;
    sb_ints ids;
    sb_matrix rows;
    bool writes;
    bool *found;
    exchange sizes;
    exchange requests;
    owned_shard **owned; /* for each of the table's shards that this rank has */
} row_access;

/* What the home does with one request. */
typedef void request_task(row_access *a, int64_t position, const shard *s, int peer);

static const table_plan *placement_of(const row_access *a)
{
    return &a->collection->plan.placements[a->table];
}

/* A replica is read at home, and written on every rank. */
static void for_each_request(row_access *a, request_task *run)
{
    const sb_context *context = a->collection->context;
    const sb_table *table = &a->collection->request.tables.tables[a->table];
    const table_plan *placement = placement_of(a);
    for (int64_t i = 0; i < a->ids.count; i++) {
        int64_t block = shard_of_row(placement->shards, placement->block_count,
                                     table_spot(table, ints_at(a->ids, i)));
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            const shard *s = grid_shard(placement, strip, block);
            int first = shard_owner(s, a->writes ? 0 : context->rank);
            int last = shard_owner(s, a->writes ? context->size - 1 : context->rank);
            for (int peer = first; peer <= last; peer++) {
                run(a, i, s, peer);
            }
        }
    }
}

static void claim_request(row_access *a, int64_t position, const shard *s, int peer)
{
    (void)position;
    exchange_claim(&a->requests, HOME, peer, REQUEST_WORDS + range_size(s->columns));
}

static row_request *take_request(row_access *a, const shard *s, int peer)
{
    return exchange_take(&a->requests, HOME, peer, REQUEST_WORDS + range_size(s->columns));
}

static void fill_request(row_access *a, int64_t position, const shard *s, int peer)
{
    row_request *filled = take_request(a, s, peer);
    filled->shard = (uint32_t)(s - placement_of(a)->shards);
    memcpy(filled->id, &(int64_t){ints_at(a->ids, position)}, sizeof filled->id);
    if (a->writes) {
        memcpy(filled + 1, matrix_row(a->rows, position) + s->columns.begin,
               (size_t)range_size(s->columns) * sizeof(float));
    }
}

static void read_request(row_access *a, int64_t position, const shard *s, int peer)
{
    const row_request *answer = take_request(a, s, peer);
    memcpy(matrix_row(a->rows, position) + s->columns.begin, answer + 1,
           (size_t)range_size(s->columns) * sizeof(float));
    if (a->found) {
        a->found[position] = answer->is_found;
    }
}

/* On the owner. Returns the number of ids that had no row, whose values a read leaves zero. */
static int64_t serve_requests(row_access *a, int peer)
{
    uint32_t step = collection_coming_step(a->collection);
    int64_t missed = 0;
    while (a->requests.sides[OWNER].taken[peer] < a->requests.sides[OWNER].words[peer]) {
        row_request *asked = exchange_take(&a->requests, OWNER, peer, REQUEST_WORDS);
        owned_shard *s = a->owned[asked->shard];
        float *values = exchange_take(&a->requests, OWNER, peer, range_size(s->shard->columns));
        int64_t id = 0;
        memcpy(&id, asked->id, sizeof id);
        int64_t row = a->writes ? owned_claim_row(s, id, step) : owned_find_row(s, id);
        asked->is_found = row >= 0;
        missed += row < 0;
        if (row >= 0 && a->writes) {
            row_write(s, row, values, step);
        } else if (row >= 0) {
            row_read(s, row, values);
        }
    }
    return missed;
}

static sb_status check_arguments(row_access *a)
{
    SB_TRY(collection_check_table(a->collection, a->table));
    const sb_table *table = &a->collection->request.tables.tables[a->table];
    if (a->ids.count < 0 || (unsigned)a->ids.type > SB_INT32 ||
        (a->ids.count > 0 && !a->ids.data)) {
        return REFUSE("the ids need their data, their count, and SB_INT64 or SB_INT32");
    }
    SB_TRY(status_at(matrix_import(&a->rows, a->ids.count, table->dim, "matrix of rows"),
                     "table \"%s\"", table->name));
    SB_TRY(fit_ids(a->ids, table));
    for (int64_t i = 0; a->writes && i < a->rows.rows; i++) {
        if (!weights_are_finite(table, matrix_row(a->rows, i), table->dim)) {
            return REFUSE("table \"%s\": the row at position %" PRId64 " is not finite",
                          table->name, i);
        }
    }
    return SB_OK;
}

static sb_status prepare(arena *memory, row_access *a)
{
    const sb_collection *c = a->collection;
    SB_TRY(status_at(check_arguments(a), "rank %d", c->context->rank));
    const table_plan *placement = placement_of(a);
    SB_TRY(RESERVE(memory, a->owned, grid_end(placement) - placement->shards));
    range own = local_table_of(c, a->table).shards;
    for (int64_t i = own.begin; i < own.end; i++) {
        a->owned[c->owner.shards[i].shard - placement->shards] = &c->owner.shards[i];
    }
    SB_TRY(exchange_init_sizes(memory, c->context, &a->sizes));
    return exchange_init(memory, c->context, &a->requests);
}

static sb_status access_rows(row_access *a, const char *name)
{
    SCOPED_ARENA(scratch);
    sb_context *context = a->collection->context;
    SB_TRY(collection_enter_table(a->collection, name, a->table, prepare(&scratch, a)));
    for_each_request(a, claim_request);
    SB_TRY(exchange_tell_sizes(&a->requests, &a->sizes));
    SB_TRY_ALL(context, exchange_reserve(&scratch, &a->requests));
    for_each_request(a, fill_request);
    SB_TRY(exchange_run(&a->requests, HOME, DOING_OTHER));
    int64_t missed = 0;
    for (int peer = 0; peer < context->size; peer++) {
        missed += serve_requests(a, peer);
    }
    if (a->writes) {
        return sb_context_agree(
            context, missed == 0 ? SB_OK
                                 : REFUSE("table \"%s\" is too full: some ids got no row, and the "
                                          "rest were written; give it more rows",
                                          a->collection->request.tables.tables[a->table].name));
    }
    SB_TRY(exchange_run(&a->requests, OWNER, DOING_OTHER));
    exchange_rewind(&a->requests);
    for_each_request(a, read_request);
    return SB_OK;
}

sb_status sb_collection_read_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                  sb_matrix rows, bool *found)
{
    row_access a = {collection, table, ids, .rows = rows};
    a.found = found;
    return access_rows(&a, __func__);
}

sb_status sb_collection_write_rows(sb_collection *collection, int64_t table, sb_ints ids,
                                   sb_matrix rows)
{
    return access_rows(&(row_access){collection, table, ids, rows, .writes = true}, __func__);
}
