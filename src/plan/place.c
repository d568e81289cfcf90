/* Greedy placement. Tables go, costliest first, to the rank with the least work that has room. One
 * that fits nowhere, or would take that rank well past its share of the work, is cut row-wise. */
#include <stdlib.h>

#include "job/optimizer.h"
#include "plan/cost.h"
#include "plan/plan.h"

/* Cutting adds work at every home, so a small imbalance is the better bargain. */
static const double TOLERATED_IMBALANCE = 1.15;

typedef struct candidate {
    int64_t index;
    int stage;     /* lower stages are placed first */
    double weight; /* within a stage, heavier ones are */
} candidate;

/* When balancing work leaves no room for some table, a second attempt balances bytes. */
typedef enum goal { BALANCE_WORK, BALANCE_BYTES } goal;

typedef struct planner {
    arena *memory;
    const plan_request *request;
    plan *plan;
    goal goal;
    double fair_cost;
    int64_t *shares; /* rows of the table at hand, for each rank */
} planner;

static int64_t row_bytes(const planner *p, const sb_table *table)
{
    return optimizer_row_bytes(p->request->optimizer, table->dim);
}

static double table_bytes(const planner *p, const sb_table *table)
{
    return (double)table->rows * (double)row_bytes(p, table);
}

static int64_t room_in_rows(const planner *p, const sb_table *table, int rank)
{
    return (p->request->memory_per_rank - p->plan->ranks[rank].bytes) / row_bytes(p, table);
}

static double burden(const planner *p, int rank)
{
    const rank_load *load = &p->plan->ranks[rank];
    return p->goal == BALANCE_WORK ? load->cost : (double)load->bytes;
}

/* The least burdened rank with room for `rows`, or -1. */
static int lightest_rank(const planner *p, const sb_table *table, int64_t rows)
{
    int best = -1;
    for (int rank = 0; rank < p->plan->rank_count; rank++) {
        if (room_in_rows(p, table, rank) >= rows &&
            (best < 0 || burden(p, rank) < burden(p, best))) {
            best = rank;
        }
    }
    return best;
}

static int64_t piece_count(const planner *p, const sb_table *table)
{
    return min64(table->rows, p->plan->rank_count);
}

/* What all of a table's pieces cost together. One that is not yet decided counts as whole. */
static double total_cost(const planner *p, const sb_table *table, sb_sharding sharding)
{
    int64_t pieces = sharding == SB_SHARDING_ROW_WISE ? piece_count(p, table) : 1;
    return table_cost(table, pieces) * (double)pieces;
}

static bool is_too_hot(const planner *p, const sb_table *table, int rank)
{
    return piece_count(p, table) > 1 &&
           p->plan->ranks[rank].cost + table_cost(table, 1) > TOLERATED_IMBALANCE * p->fair_cost;
}

/* Equal shares where there is room, and the rest wherever it fits. Returns the rows left over. */
static int64_t share_rows(planner *p, const sb_table *table)
{
    int ranks = p->plan->rank_count;
    int64_t pieces = piece_count(p, table);
    int first = pieces < ranks ? (int)max64(lightest_rank(p, table, 1), 0) : 0;
    int64_t left = table->rows;
    for (int piece = 0; piece < pieces; piece++) {
        int rank = (first + piece) % ranks;
        p->shares[rank] = min64(range_size(range_piece(table->rows, piece, pieces)),
                                room_in_rows(p, table, rank));
        left -= p->shares[rank];
    }
    for (int rank = 0; rank < ranks; rank++) {
        int64_t more = min64(left, room_in_rows(p, table, rank) - p->shares[rank]);
        p->shares[rank] += more;
        left -= more;
    }
    return left;
}

static sb_status add_shards(planner *p, const sb_table *table, table_plan *placement)
{
    double cost_per_row = total_cost(p, table, placement->sharding) / (double)table->rows;
    int64_t row = 0;
    placement->shard_count = 0;
    for (int rank = 0; rank < p->plan->rank_count; rank++) {
        for (int64_t end = row + p->shares[rank]; row < end;) {
            range rows = {row, min64(end, row + MAX_SHARD_ROWS)};
            SB_TRY(RESERVE(p->memory, placement->shards, placement->shard_count + 1));
            placement->shards[placement->shard_count++] = (shard){rank, rows};
            row = rows.end;
        }
        p->plan->ranks[rank].bytes += p->shares[rank] * row_bytes(p, table);
        p->plan->ranks[rank].cost += (double)p->shares[rank] * cost_per_row;
    }
    return SB_OK;
}

static sb_status refuse_table(const planner *p, const sb_table *table)
{
    double total = 0;
    for (int64_t i = 0; i < p->plan->tables->count; i++) {
        total += table_bytes(p, &p->plan->tables->tables[i]);
    }
    return REFUSE(
        "table \"%s\" cannot be allocated: it needs %s with its optimizer state, and all "
        "tables need %s, but the ranks have %d x %s of memory; use %sfewer rows or more nodes",
        table->name, text_of_bytes(table_bytes(p, table)).text, text_of_bytes(total).text,
        p->plan->rank_count, text_of_bytes((double)p->request->memory_per_rank).text,
        table->sharding == SB_SHARDING_TABLE_WISE ? "row_wise sharding, " : "");
}

static sb_status place_table(planner *p, int64_t index)
{
    const sb_table *table = &p->plan->tables->tables[index];
    table_plan *placement = &p->plan->placements[index];
    int rank = lightest_rank(p, table, table->rows);
    placement->sharding = table->sharding;
    if (table->sharding == SB_SHARDING_AUTO) {
        bool cut = rank < 0 || is_too_hot(p, table, rank);
        placement->sharding = cut ? SB_SHARDING_ROW_WISE : SB_SHARDING_TABLE_WISE;
    }

    memset(p->shares, 0, (size_t)p->plan->rank_count * sizeof *p->shares);
    if (placement->sharding == SB_SHARDING_ROW_WISE ? share_rows(p, table) > 0 : rank < 0) {
        return refuse_table(p, table);
    }
    if (placement->sharding == SB_SHARDING_TABLE_WISE) {
        p->shares[rank] = table->rows;
    }
    return add_shards(p, table, placement);
}

static int compare_candidates(const void *first, const void *second)
{
    const candidate *a = first;
    const candidate *b = second;
    if (a->stage != b->stage) {
        return a->stage - b->stage;
    }
    if (a->weight != b->weight) {
        return a->weight > b->weight ? -1 : 1;
    }
    return a->index < b->index ? -1 : 1;
}

/* For work, the job's row-wise tables go first, as a level base. For bytes, its table-wise ones
 * do, since everything else can be cut to fill the gaps. */
static candidate candidate_of(const planner *p, int64_t index)
{
    const sb_table *table = &p->plan->tables->tables[index];
    if (p->goal == BALANCE_WORK) {
        return (candidate){index, table->sharding != SB_SHARDING_ROW_WISE, table_cost(table, 1)};
    }
    return (candidate){index, table->sharding != SB_SHARDING_TABLE_WISE, table_bytes(p, table)};
}

static sb_status place_all(planner *p, goal balanced, candidate *order)
{
    int64_t count = p->plan->tables->count;
    p->goal = balanced;
    memset(p->plan->ranks, 0, (size_t)p->plan->rank_count * sizeof(rank_load));
    for (int64_t i = 0; i < count; i++) {
        order[i] = candidate_of(p, i);
    }
    qsort(order, (size_t)count, sizeof *order, compare_candidates);
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(place_table(p, order[i].index));
    }
    return SB_OK;
}

sb_status plan_create(arena *memory, const plan_request *request, plan *p)
{
    const table_set *tables = request->tables;
    *p = (plan){.tables = tables, .rank_count = request->rank_count};
    SB_TRY(RESERVE(memory, p->placements, tables->count));
    SB_TRY(RESERVE(memory, p->ranks, p->rank_count));

    SCOPED_ARENA(scratch);
    planner state = {.memory = memory, .request = request, .plan = p};
    candidate *order = NULL;
    SB_TRY(RESERVE(&scratch, order, tables->count));
    SB_TRY(RESERVE(&scratch, state.shares, p->rank_count));
    for (const sb_table *table = tables->tables; table < tables->tables + tables->count; table++) {
        state.fair_cost += total_cost(&state, table, table->sharding) / p->rank_count;
    }

    sb_status status = place_all(&state, BALANCE_WORK, order);
    if (sb_status_code(status) != SB_ERROR_INPUT) {
        return status;
    }
    sb_status_free(status);
    return place_all(&state, BALANCE_BYTES, order);
}
