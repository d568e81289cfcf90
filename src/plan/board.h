/* A plan in the making: which tables are seated where, and what each rank then bears. */
#ifndef SB_PLAN_BOARD_H
#define SB_PLAN_BOARD_H

#include "plan/menu.h"

typedef struct seat {
    const choice *choice; /* NULL while the table is not on the board */
    int *ranks;           /* one for each of the choice's pieces */
} seat;

typedef struct board {
    arena *memory;
    const plan_request *request;
    const menu *menus;
    bool orders_by_room; /* instead of by time */
    seat *seats;
    price *own;   /* of each rank */
    price common; /* an unseated table counts here with the least bytes that it will need */
    int *order;   /* the ranks, least burdened first */
    int replica_count;
    int strip_sharer_count;

    int shunned; /* a rank that board_pick passes over, or -1 */
    int *picked; /* by board_pick */
    int *scratch;
    bool *is_changed;
} board;

/* Makes an empty board, ordered by time. One that has been made before keeps its memory. */
sb_status board_reset(arena *memory, const plan_request *request, const menu *menus, board *b);

void board_reorder(board *b, bool by_room);

/* The bytes that a rank has left, which may be negative. */
double board_room(const board *b, int rank);
double board_least_room(const board *b);
double board_mean_room(const board *b);

/* What seating an unseated table in this way adds on every rank. */
price board_common_rise(const board *b, int64_t table, const choice *c);

/* Picks, for each piece in turn, the next least burdened rank that the table may use and that has
 * room for it and `spare` bytes more. False if there are too few. */
bool board_pick(board *b, int64_t table, const choice *c, double spare);

sb_status board_seat(board *b, int64_t table, const choice *c, const int *ranks);
void board_unseat(board *b, int64_t table);

/* The shards of a seated table, in the arena. */
sb_status board_place(arena *memory, const board *b, int64_t table, table_plan *placement);

/* The slowest rank's time. The board is ordered by time. */
static inline double board_ns(const board *b)
{
    return b->common.ns + b->own[b->order[b->request->cluster.rank_count - 1]].ns;
}

#endif
