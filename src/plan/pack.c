/* The tables with the fewest ways go first. The large free ones come last, and fill rank after
 * rank, since few pieces need few buffers. */
#include "plan/pack.h"

#include "plan/greedy.h"

/* Tables below this share of a rank's memory are placed whole, for speed. */
static const double SMALL_SHARE = 0.125;

/* A table is vast if it would fill this share of all ranks. */
static const double VAST_SHARE = 0.125;

/* Above zero, so that ranks with no room still share alike what fits nowhere. */
static const double NO_ROOM = 1e-9;

typedef struct packer {
    arena *memory;
    board board;
    table_plan *placements;
    double margin; /* that filling leaves on each rank; negative if the tables cannot fit */
    int rank;      /* that is being filled */
} packer;

static const char TIGHT[] = "memory is tight, so its rows fill the room that is left";

/* Whether its rows may be spread in any proportion. */
static bool can_pour(const sb_table *table)
{
    return (table->sharding == SB_SHARDING_AUTO || table->sharding == SB_SHARDING_ROW_WISE) &&
           !table->one_node;
}

/* Seats the table's smallest pieces on the roomiest ranks, even if they have no room. */
static sb_status seat_rigid(packer *p, int64_t table)
{
    board *b = &p->board;
    const menu *m = &b->menus[table];
    const choice *smallest = m->choices;
    for (const choice *c = m->choices; c < m->choices + m->count; c++) {
        if (c->most_bytes + c->common.bytes <= smallest->most_bytes + smallest->common.bytes) {
            smallest = c;
        }
    }
    board_pick(b, table, smallest, -INFINITY);
    SB_TRY(board_seat(b, table, smallest, b->picked));
    SB_TRY(board_place(p->memory, b, table, &p->placements[table]));
    p->placements[table].why = "as the job asks, on the ranks with the most room";
    return SB_OK;
}

/* Adds a placement's bytes to its ranks', or takes them away. Returns whether all have room. */
static bool charge(packer *p, int64_t table, const table_plan *placement, int sign)
{
    bool fits = true;
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        load l = cost_of_block(p->board.request, table, s->rows);
        p->board.own[s->rank].bytes += sign * load_bytes(&l);
        fits &= board_room(&p->board, s->rank) >= p->margin / 2;
    }
    return fits;
}

/* `quotas` are the rows of some ranks in a row. */
static sb_status cut_for(packer *p, int64_t table, const int64_t *quotas, range ranks,
                         table_plan *placement)
{
    const plan_request *request = p->board.request;
    SB_TRY(cut_by_quotas(p->memory, &request->tables.tables[table],
                         &request->statistics.tables[table].curve, quotas, (int)range_size(ranks),
                         placement));
    for (shard *s = placement->shards; s < grid_end(placement); s++) {
        s->rank += (int)ranks.begin;
    }
    placement->why = TIGHT;
    return SB_OK;
}

/* `rooms` are 0 on the ranks that the table may not use. */
static sb_status cut_by_room(packer *p, int64_t table, const double *rooms)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = p->board.request;
    int rank_count = request->cluster.rank_count;
    int64_t *quotas = NULL;
    SB_TRY(RESERVE(&scratch, quotas, rank_count));
    double all_room = 0;
    for (int rank = 0; rank < rank_count; rank++) {
        all_room += rooms[rank];
    }
    double room = 0;
    int64_t rows = 0;
    for (int rank = 0; rank < rank_count; rows += quotas[rank++]) {
        room += rooms[rank];
        quotas[rank] = llround(room / all_room * (double)request->tables.tables[table].rows) - rows;
    }
    return cut_for(p, table, quotas, (range){0, rank_count}, &p->placements[table]);
}

/* Spreads the rows in proportion to the ranks' room, or evenly where none has any. Buffers follow
 * the work and not the rows, so a first cut finds them, and a second leaves room for them. */
static sb_status pour(packer *p, int64_t table)
{
    SCOPED_ARENA(scratch);
    const board *b = &p->board;
    const bool *is_allowed = b->menus[table].is_allowed;
    const table_plan *placement = &p->placements[table];
    double *rooms = NULL;
    SB_TRY(RESERVE(&scratch, rooms, b->request->cluster.rank_count));
    for (int rank = 0; rank < b->request->cluster.rank_count; rank++) {
        rooms[rank] = !is_allowed || is_allowed[rank] ? fmax(board_room(b, rank), NO_ROOM) : 0;
    }
    SB_TRY(cut_by_room(p, table, rooms));
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        load l = cost_of_block(b->request, table, s->rows);
        rooms[s->rank] = fmax(rooms[s->rank] - l.bytes[USE_BUFFERS], NO_ROOM);
    }
    SB_TRY(cut_by_room(p, table, rooms));
    charge(p, table, placement, 1);
    return SB_OK;
}

/* A skewed table that would fill much of the cluster anyway shares its busy rows best over all. */
static sb_status pour_if_vast(packer *p, int64_t table)
{
    const plan_request *request = p->board.request;
    double ranks_filled =
        p->board.menus[table].whole.bytes / (double)cluster_least_memory(&request->cluster);
    bool is_vast = ranks_filled >= VAST_SHARE * request->cluster.rank_count;
    return is_vast && request->statistics.tables[table].curve.is_skewed ? pour(p, table) : SB_OK;
}

/* Cuts a table that has filled some ranks anew, with as many rows on each but with its busy ones
 * shared, unless the buffers for that do not fit. */
static sb_status share_busy_rows(packer *p, int64_t table)
{
    SCOPED_ARENA(scratch);
    table_plan *filled = &p->placements[table];
    table_plan shared = {0};
    range ranks = {filled->shards->rank, p->rank + 1};
    int64_t *quotas = NULL;
    SB_TRY(RESERVE(&scratch, quotas, range_size(ranks)));
    for (const shard *s = filled->shards; s < grid_end(filled); s++) {
        quotas[s->rank - ranks.begin] += range_size(s->rows);
    }
    SB_TRY(cut_for(p, table, quotas, ranks, &shared));
    charge(p, table, filled, -1);
    if (charge(p, table, &shared, 1)) {
        *filled = shared;
    } else {
        charge(p, table, &shared, -1);
        charge(p, table, filled, 1);
    }
    return SB_OK;
}

/* Leaves the table unplaced if it is large, or no rank has room for it. */
static sb_status seat_small(packer *p, int64_t table)
{
    board *b = &p->board;
    if (b->menus[table].whole.bytes <=
        SMALL_SHARE * (double)cluster_least_memory(&b->request->cluster)) {
        SB_TRY(greedy_seat(b, table, (range){0, 1}, (allowance){0}));
    }
    SB_TRY(b->seats[table].choice ? board_place(p->memory, b, table, &p->placements[table])
                                  : SB_OK);
    p->placements[table].why =
        "memory is tight, and it is small: whole, on a rank with little work";
    return SB_OK;
}

/* As many rows from `first` on as the rank at hand has room for. The last rank takes all. */
static range rows_that_fit(const packer *p, int64_t table, int64_t first)
{
    const plan_request *request = p->board.request;
    const sb_table *described = &request->tables.tables[table];
    double row_bytes = table_row_bytes(request, described, described->dim);
    double room = p->rank + 1 < request->cluster.rank_count
                      ? board_room(&p->board, p->rank) - p->margin
                      : INFINITY;
    double count = fmin(fmin(room / row_bytes, (double)(described->rows - first)), MAX_SHARD_ROWS);
    if (count >= 1) {
        load l = cost_of_block(request, table, (range){first, first + (int64_t)count});
        count = fmin(count, (room - l.bytes[USE_BUFFERS]) / row_bytes);
    }
    int64_t end = first + (int64_t)fmax(count, 0);
    return (range){first, described->keyed ? group_bound(described->rows, end) : end};
}

static sb_status fill(packer *p, int64_t table)
{
    const plan_request *request = p->board.request;
    const sb_table *described = &request->tables.tables[table];
    table_plan *placement = &p->placements[table];
    *placement = (table_plan){SB_SHARDING_TABLE_WISE, .strip_count = 1, .why = TIGHT};
    for (range rows = {0, 0}; rows.end < described->rows;) {
        rows = rows_that_fit(p, table, rows.end);
        if (range_size(rows) > 0) {
            load l = cost_of_block(request, table, rows);
            p->board.own[p->rank].bytes += load_bytes(&l);
            SB_TRY(RESERVE(p->memory, placement->shards, placement->block_count + 1));
            placement->shards[placement->block_count++] =
                (shard){p->rank, rows, {0, described->dim}};
            placement->sharding =
                placement->shards->rank == p->rank ? SB_SHARDING_TABLE_WISE : SB_SHARDING_ROW_WISE;
        }
        p->rank += rows.end < described->rows && range_size(rows) < MAX_SHARD_ROWS;
    }
    bool is_skewed = request->statistics.tables[table].curve.is_skewed;
    return is_skewed && placement->sharding == SB_SHARDING_ROW_WISE ? share_busy_rows(p, table)
                                                                    : SB_OK;
}

/* What the ranks have to spare is shared between this margin, which covers the growth of their
 * buffers as homes, and the buffers of further pieces. */
static void set_margin(packer *p)
{
    const plan_request *request = p->board.request;
    double spare = board_mean_room(&p->board);
    for (int64_t t = 0; t < request->tables.count; t++) {
        spare -= p->placements[t].shards
                     ? 0
                     : p->board.menus[t].whole.bytes / request->cluster.rank_count;
    }
    p->margin = spare > 0 ? spare / 2 : spare;
}

static bool is_rigid_and_pinned(const sb_table *table)
{
    return !can_pour(table) && table->ranks;
}

static bool is_rigid(const sb_table *table)
{
    return !can_pour(table);
}

static bool is_pinned(const sb_table *table)
{
    return table->ranks != NULL;
}

static bool is_bound(const sb_table *table)
{
    return !table_is_free(table);
}

/* Places those of the tables that are left, and that `takes` is true of. */
static sb_status place_each(packer *p, const int64_t *order, bool (*takes)(const sb_table *),
                            sb_status (*place)(packer *, int64_t))
{
    const table_set *tables = &p->board.request->tables;
    for (const int64_t *t = order; t < order + tables->count; t++) {
        SB_TRY(!p->placements[*t].shards && takes(&tables->tables[*t]) ? place(p, *t) : SB_OK);
    }
    return SB_OK;
}

sb_status pack_tables(arena *memory, const plan_request *request, table_plan *placements)
{
    SCOPED_ARENA(scratch);
    packer p = {memory, .placements = placements};
    int64_t *by_bytes = NULL;
    int64_t *by_time = NULL;
    menu *menus = NULL;
    SB_TRY(menus_create(&scratch, request, true, &menus));
    SB_TRY(board_reset(&scratch, request, menus, &p.board));
    SB_TRY(tables_by_cost(&scratch, request, menus, true, &by_bytes));
    SB_TRY(tables_by_cost(&scratch, request, menus, false, &by_time));
    board_reorder(&p.board, true);
    SB_TRY(place_each(&p, by_bytes, is_rigid_and_pinned, seat_rigid));
    SB_TRY(place_each(&p, by_bytes, is_rigid, seat_rigid));
    SB_TRY(place_each(&p, by_bytes, is_pinned, pour));
    board_reorder(&p.board, false);
    SB_TRY(place_each(&p, by_time, table_is_free, seat_small));
    SB_TRY(place_each(&p, by_bytes, is_bound, pour));
    SB_TRY(place_each(&p, by_bytes, table_is_free, pour_if_vast));
    set_margin(&p);
    return place_each(&p, by_bytes, table_is_free, fill);
}
