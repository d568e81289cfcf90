/* Packs tables into tight memory. The most constrained tables go first. The large free ones come
 * last and fill one rank after another, since fewer portions need fewer buffers. */
#include "plan/search/placers.h"

/* Tables below this fraction of a rank's memory are placed whole, for speed. */
static const double SMALL_FRACTION = 0.125;

/* A table is huge if it would fill this fraction of all ranks. */
static const double HUGE_FRACTION = 0.125;

/* The room of a full rank. It is positive, so that rows that fit nowhere are spread evenly. */
static const double NO_ROOM = 1e-9;

typedef struct packer {
    arena *memory;
    layout layout;
    table_plan *placements;
    double margin; /* bytes to leave free on each rank; negative if the tables cannot fit */
    int rank;      /* that is being filled */
} packer;

static const char TIGHT[] = "memory is tight, so its rows fill the room that is left";

/* What the job leaves to the planner. A table that is "spread" may have its rows on the ranks in
 * any proportion, and one that is "pinned" may use only some ranks. */
typedef enum freedom { FIXED_CUT_PINNED, FIXED_CUT, SPREAD_PINNED, SPREAD, FREE } freedom;

static freedom freedom_of(const sb_table *table)
{
    bool may_cut_rows =
        table->sharding == SB_SHARDING_AUTO || table->sharding == SB_SHARDING_ROW_WISE;
    if (!may_cut_rows || table->one_node) {
        return table->ranks ? FIXED_CUT_PINNED : FIXED_CUT;
    }
    if (table->ranks) {
        return SPREAD_PINNED;
    }
    return table_is_free(table) ? FREE : SPREAD;
}

/* Takes the cut with the smallest portions, and puts them on the ranks with the most room, even if
 * they do not fit. */
static sb_status place_fixed_cut(packer *p, int64_t table)
{
    layout *l = &p->layout;
    const candidate_list *list = &l->candidates[table];
    const candidate *smallest = list->items;
    for (const candidate *c = list->items; c < list->items + list->count; c++) {
        if (c->most_bytes + c->common.bytes <= smallest->most_bytes + smallest->common.bytes) {
            smallest = c;
        }
    }
    layout_pick(l, table, smallest, -INFINITY);
    SB_TRY(layout_add(l, table, smallest, l->picked));
    SB_TRY(layout_shards(p->memory, l, table, &p->placements[table]));
    p->placements[table].why = "as the job asks, on the ranks with the most room";
    return SB_OK;
}

/* Adds a placement's bytes to its ranks, or with a sign of -1 removes them. Returns whether all
 * those ranks keep half the margin. */
static bool charge(packer *p, int64_t table, const table_plan *placement, int sign)
{
    bool fits = true;
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        load cost = cost_of_block(p->layout.request, table, s->rows);
        p->layout.own[s->rank].bytes += sign * load_bytes(&cost);
        fits &= layout_room(&p->layout, s->rank) >= p->margin / 2;
    }
    return fits;
}

/* `quotas` has the number of rows for each of `ranks`. */
static sb_status cut_for(packer *p, int64_t table, const int64_t *quotas, range ranks,
                         table_plan *placement)
{
    const plan_request *request = p->layout.request;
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
    const plan_request *request = p->layout.request;
    int rank_count = request->cluster.rank_count;
    int64_t *quotas = NULL;
    SB_TRY(RESERVE(&scratch, quotas, rank_count));
    double all_room = 0;
    for (int rank = 0; rank < rank_count; rank++) {
        all_room += rooms[rank];
    }
    double room = 0;
    int64_t rows = 0;
    for (int rank = 0; rank < rank_count; rank++) {
        room += rooms[rank];
        quotas[rank] = llround(room / all_room * (double)request->tables.tables[table].rows) - rows;
        rows += quotas[rank];
    }
    return cut_for(p, table, quotas, (range){0, rank_count}, &p->placements[table]);
}

/* Spreads the rows in proportion to the ranks' room, or evenly where none has any. Buffers follow
 * the work and not the rows, so a first cut finds them, and a second leaves room for them. */
static sb_status spread_rows(packer *p, int64_t table)
{
    SCOPED_ARENA(scratch);
    const layout *l = &p->layout;
    const bool *is_allowed = l->candidates[table].is_allowed;
    const table_plan *placement = &p->placements[table];
    double *rooms = NULL;
    SB_TRY(RESERVE(&scratch, rooms, l->request->cluster.rank_count));
    for (int rank = 0; rank < l->request->cluster.rank_count; rank++) {
        rooms[rank] = !is_allowed || is_allowed[rank] ? fmax(layout_room(l, rank), NO_ROOM) : 0;
    }
    SB_TRY(cut_by_room(p, table, rooms));
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        load cost = cost_of_block(l->request, table, s->rows);
        rooms[s->rank] = fmax(rooms[s->rank] - cost.bytes[USE_BUFFERS], NO_ROOM);
    }
    SB_TRY(cut_by_room(p, table, rooms));
    charge(p, table, placement, 1);
    return SB_OK;
}

/* A huge, skewed table is spread over all ranks, so that they share its hot rows. */
static sb_status spread_if_huge(packer *p, int64_t table)
{
    const plan_request *request = p->layout.request;
    double ranks_filled =
        p->layout.candidates[table].whole.bytes / (double)cluster_least_memory(&request->cluster);
    bool is_huge = ranks_filled >= HUGE_FRACTION * request->cluster.rank_count;
    return is_huge && request->statistics.tables[table].curve.is_skewed ? spread_rows(p, table)
                                                                        : SB_OK;
}

/* Cuts a table again over the ranks that it has filled, with the same rows on each but the hot rows
 * shared. Keeps the old cut if the new one's buffers do not fit. */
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
static sb_status place_if_small(packer *p, int64_t table)
{
    layout *l = &p->layout;
    if (l->candidates[table].whole.bytes <=
        SMALL_FRACTION * (double)cluster_least_memory(&l->request->cluster)) {
        SB_TRY(greedy_add(l, table, (range){0, 1}, (allowance){0}));
    }
    if (!l->selections[table].candidate) {
        return SB_OK;
    }
    SB_TRY(layout_shards(p->memory, l, table, &p->placements[table]));
    p->placements[table].why =
        "memory is tight, and it is small: whole, on a rank with little work";
    return SB_OK;
}

/* As many rows from `first` on as the current rank has room for. The last rank takes all. */
static range rows_that_fit(const packer *p, int64_t table, int64_t first)
{
    const plan_request *request = p->layout.request;
    const sb_table *described = &request->tables.tables[table];
    double row_bytes = table_row_bytes(request, described, described->dim);
    double room = p->rank + 1 < request->cluster.rank_count
                      ? layout_room(&p->layout, p->rank) - p->margin
                      : INFINITY;
    double count = fmin(fmin(room / row_bytes, (double)(described->rows - first)), MAX_SHARD_ROWS);
    if (count >= 1) {
        load cost = cost_of_block(request, table, (range){first, first + (int64_t)count});
        count = fmin(count, (room - cost.bytes[USE_BUFFERS]) / row_bytes);
    }
    int64_t end = first + (int64_t)fmax(count, 0);
    return (range){first, described->keyed ? group_bound(described->rows, end) : end};
}

static sb_status fill_ranks(packer *p, int64_t table)
{
    const plan_request *request = p->layout.request;
    const sb_table *described = &request->tables.tables[table];
    table_plan *placement = &p->placements[table];
    *placement = (table_plan){SB_SHARDING_TABLE_WISE, .strip_count = 1, .why = TIGHT};
    for (range rows = {0, 0}; rows.end < described->rows;) {
        rows = rows_that_fit(p, table, rows.end);
        if (range_size(rows) > 0) {
            load cost = cost_of_block(request, table, rows);
            p->layout.own[p->rank].bytes += load_bytes(&cost);
            SB_TRY(RESERVE(p->memory, placement->shards, placement->block_count + 1));
            placement->shards[placement->block_count++] =
                (shard){p->rank, rows, {0, described->dim}};
            placement->sharding =
                placement->shards->rank == p->rank ? SB_SHARDING_TABLE_WISE : SB_SHARDING_ROW_WISE;
        }
        bool is_rank_full = rows.end < described->rows && range_size(rows) < MAX_SHARD_ROWS;
        p->rank += is_rank_full;
    }
    bool is_skewed = request->statistics.tables[table].curve.is_skewed;
    return is_skewed && placement->sharding == SB_SHARDING_ROW_WISE ? share_busy_rows(p, table)
                                                                    : SB_OK;
}

/* Half of the spare memory is a margin for each rank's buffers as a home. The other half is for the
 * buffers of further portions. */
static void set_margin(packer *p)
{
    const plan_request *request = p->layout.request;
    double spare = layout_mean_room(&p->layout);
    for (int64_t t = 0; t < request->tables.count; t++) {
        if (!p->placements[t].shards) {
            spare -= p->layout.candidates[t].whole.bytes / request->cluster.rank_count;
        }
    }
    p->margin = spare > 0 ? spare / 2 : spare;
}

/* Places each table that is still unplaced and has that freedom. */
static sb_status place_each(packer *p, const int64_t *order, freedom taken,
                            sb_status (*place)(packer *, int64_t))
{
    const table_set *tables = &p->layout.request->tables;
    for (const int64_t *t = order; t < order + tables->count; t++) {
        if (!p->placements[*t].shards && freedom_of(&tables->tables[*t]) == taken) {
            SB_TRY(place(p, *t));
        }
    }
    return SB_OK;
}

sb_status pack_tables(arena *memory, const plan_request *request, table_plan *placements)
{
    SCOPED_ARENA(scratch);
    packer p = {memory, .placements = placements};
    int64_t *by_bytes = NULL;
    int64_t *by_time = NULL;
    candidate_list *candidates = NULL;
    SB_TRY(candidates_create(&scratch, request, true, &candidates));
    SB_TRY(layout_reset(&scratch, request, candidates, &p.layout));
    SB_TRY(tables_by_cost(&scratch, request, candidates, true, &by_bytes));
    SB_TRY(tables_by_cost(&scratch, request, candidates, false, &by_time));
    layout_reorder(&p.layout, true);
    SB_TRY(place_each(&p, by_bytes, FIXED_CUT_PINNED, place_fixed_cut));
    SB_TRY(place_each(&p, by_bytes, FIXED_CUT, place_fixed_cut));
    SB_TRY(place_each(&p, by_bytes, SPREAD_PINNED, spread_rows));
    layout_reorder(&p.layout, false);
    SB_TRY(place_each(&p, by_time, FREE, place_if_small));
    SB_TRY(place_each(&p, by_bytes, SPREAD, spread_rows));
    SB_TRY(place_each(&p, by_bytes, FREE, spread_if_huge));
    set_margin(&p);
    return place_each(&p, by_bytes, FREE, fill_ranks);
}
