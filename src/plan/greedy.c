/* Tables go from the costliest down, each in the way that adds the least. */
#include "plan/greedy.h"

#include <stdlib.h>

/* Picks ranks for a choice, if it fits. */
static bool pick(board *b, int64_t table, const choice *c, double least_room, double headroom)
{
    double rise = board_common_rise(b, table, c).bytes;
    return rise <= least_room && board_pick(b, table, c, rise + headroom);
}

/* The work that a picked choice adds to the average rank, plus how far it takes one past `level`.
 */
static double score_of(const board *b, int64_t table, const choice *c, double level)
{
    double top = level;
    for (int i = 0; i < c->cut.piece_count; i++) {
        double ns = b->own[b->picked[i]].ns + c->pieces[i].price.ns;
        top = ns > top ? ns : top;
    }
    return board_common_rise(b, table, c).ns + c->all_pieces.ns / b->request->cluster.rank_count +
           top - level;
}

sb_status greedy_seat(board *b, int64_t table, range choices, allowance allowed)
{
    const choice *all = b->menus[table].choices;
    const choice *best = NULL;
    double best_score = INFINITY;
    double least_room = board_least_room(b);
    double level = fmax(allowed.level, board_ns(b) - b->common.ns);
    for (const choice *c = all + choices.begin; c < all + choices.end; c++) {
        double score = pick(b, table, c, least_room, allowed.headroom)
                           ? score_of(b, table, c, level)
                           : INFINITY;
        best = score < best_score ? c : best;
        best_score = fmin(score, best_score);
    }
    return best && pick(b, table, best, least_room, allowed.headroom)
               ? board_seat(b, table, best, b->picked)
               : SB_OK;
}

typedef struct ranking {
    const menu *menus;
    bool by_bytes;
} ranking;

static int compare_tables(const void *first, const void *second, void *context)
{
    const ranking *r = context;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    double difference = r->by_bytes ? r->menus[b].whole.bytes - r->menus[a].whole.bytes
                                    : r->menus[b].whole.ns - r->menus[a].whole.ns;
    return difference != 0 ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

sb_status tables_by_cost(arena *memory, const plan_request *request, const menu *menus,
                         bool by_bytes, int64_t **order)
{
    SB_TRY(RESERVE(memory, *order, request->tables.count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        (*order)[t] = t;
    }
    qsort_r(*order, (size_t)request->tables.count, sizeof **order, compare_tables,
            &(ranking){menus, by_bytes});
    return SB_OK;
}

typedef struct start {
    bool by_bytes;
    double level;    /* that ranks may reach for free, as a multiple of their average */
    double headroom; /* as a share of what the average rank has to spare */
} start;

/* Tables that are pinned to ranks go first, since the others can go around them. */
static sb_status seat_greedily(board *b, start how, bool *has_found)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = b->request;
    int64_t *order = NULL;
    SB_TRY(board_reset(b->memory, request, b->menus, b));
    SB_TRY(tables_by_cost(&scratch, request, b->menus, how.by_bytes, &order));
    allowance allowed = {0};
    double spare = board_mean_room(b);
    for (int64_t t = 0; t < request->tables.count; t++) {
        allowed.level += how.level * b->menus[t].whole.ns / request->cluster.rank_count;
        spare -= b->menus[t].whole.bytes / request->cluster.rank_count;
    }
    allowed.headroom = how.headroom * fmax(spare, 0);
    *has_found = true;
    for (int64_t i = 0; *has_found && i < 2 * request->tables.count; i++) {
        int64_t t = order[i % request->tables.count];
        if (!b->seats[t].choice && (i >= request->tables.count || b->menus[t].is_allowed)) {
            SB_TRY(greedy_seat(b, t, (range){0, b->menus[t].count}, allowed));
            *has_found = b->seats[t].choice != NULL;
        }
    }
    return SB_OK;
}

sb_status greedy_start(arena *memory, const plan_request *request, const menu *menus, board *b,
                       bool *has_found)
{
    static const start starts[] = {{false, 1, 0},      {false, 0.7, 0},   {false, 1.1, 0.25},
                                   {false, 1.3, 0.25}, {true, 1.1, 0.25}, {true, 1, 0.5},
                                   {true, 0, 0}};
    const start *best = NULL;
    double best_ns = INFINITY;
    SB_TRY(board_reset(memory, request, menus, b));
    for (const start *s = starts; s < starts + COUNT_OF(starts); s++) {
        SB_TRY(seat_greedily(b, *s, has_found));
        if (*has_found && board_ns(b) < best_ns) {
            best = s;
            best_ns = board_ns(b);
        }
    }
    return best ? seat_greedily(b, *best, has_found) : SB_OK;
}
