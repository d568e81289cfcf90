/* Keeps the ranks in order as tables come and go: it sorts those that changed, and merges them in.
 */
#include "plan/board.h"

#include <stdlib.h>

static int rank_count_of(const board *b)
{
    return b->request->cluster.rank_count;
}

static double least_common_bytes(const menu *m)
{
    double least = INFINITY;
    for (int i = 0; i < m->count; i++) {
        least = fmin(least, m->choices[i].common.bytes);
    }
    return least;
}

double board_room(const board *b, int rank)
{
    return (double)b->request->cluster.memory[rank] - b->own[rank].bytes - b->common.bytes;
}

double board_least_room(const board *b)
{
    double least = INFINITY;
    for (int rank = 0; rank < rank_count_of(b); rank++) {
        double room = board_room(b, rank);
        least = room < least ? room : least;
    }
    return least;
}

double board_mean_room(const board *b)
{
    double sum = 0;
    for (int rank = 0; rank < rank_count_of(b); rank++) {
        sum += board_room(b, rank);
    }
    return sum / rank_count_of(b);
}

static bool comes_before(const board *b, int first, int second)
{
    double difference = b->orders_by_room ? board_room(b, second) - board_room(b, first)
                                          : b->own[first].ns - b->own[second].ns;
    return difference < 0 || (difference == 0 && first < second);
}

static int compare_ranks(const void *first, const void *second, void *b)
{
    return comes_before(b, *(const int *)second, *(const int *)first) -
           comes_before(b, *(const int *)first, *(const int *)second);
}

void board_reorder(board *b, bool by_room)
{
    b->orders_by_room = by_room;
    qsort_r(b->order, (size_t)rank_count_of(b), sizeof *b->order, compare_ranks, b);
}

sb_status board_reset(arena *memory, const plan_request *request, const menu *menus, board *b)
{
    int rank_count = request->cluster.rank_count;
    load step = cost_of_step(request);
    b->memory = memory;
    b->request = request;
    b->menus = menus;
    b->common = (price){ceil(load_ns(&step)), ceil(load_bytes(&step))};
    b->shunned = -1;
    b->replica_count = b->strip_sharer_count = 0;
    SB_TRY(RESERVE(memory, b->seats, request->tables.count));
    SB_TRY(RESERVE(memory, b->own, rank_count));
    SB_TRY(RESERVE(memory, b->order, rank_count));
    SB_TRY(RESERVE(memory, b->picked, rank_count));
    SB_TRY(RESERVE(memory, b->scratch, rank_count));
    SB_TRY(RESERVE(memory, b->is_changed, rank_count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        b->seats[t].choice = NULL;
        b->common.bytes += least_common_bytes(&menus[t]);
    }
    for (int rank = 0; rank < rank_count; rank++) {
        b->own[rank] = (price){0, 0};
        b->order[rank] = rank;
    }
    board_reorder(b, false);
    return SB_OK;
}

static bool is_strip_sharer(const board *b, int64_t table, const choice *c)
{
    return c->cut.style == CUT_COLUMNS && shares_squares(b->request, table, c->cut.piece_count);
}

price board_common_rise(const board *b, int64_t table, const choice *c)
{
    load first_of_its_kind = {0};
    if (c->cut.style == CUT_REPLICA && b->replica_count == 0) {
        first_of_its_kind = cost_of_replica_sum(b->request);
    } else if (is_strip_sharer(b, table, c) && b->strip_sharer_count == 0) {
        first_of_its_kind = cost_of_square_exchange(b->request);
    }
    return (price){c->common.ns + ceil(load_ns(&first_of_its_kind)),
                   c->common.bytes - least_common_bytes(&b->menus[table])};
}

static bool can_take(const board *b, int64_t table, int rank, double bytes)
{
    const bool *is_allowed = b->menus[table].is_allowed;
    return rank != b->shunned && (!is_allowed || is_allowed[rank]) && board_room(b, rank) >= bytes;
}

/* The node whose ranks are the first to be enough, or -1. */
static int pick_node(board *b, int64_t table, int count, double bytes)
{
    const cluster *c = &b->request->cluster;
    int *counts = memset(b->scratch, 0, (size_t)c->node_count * sizeof *counts);
    for (const int *rank = b->order; rank < b->order + c->rank_count; rank++) {
        if (can_take(b, table, *rank, bytes) && ++counts[c->nodes[*rank]] == count) {
            return c->nodes[*rank];
        }
    }
    return -1;
}

bool board_pick(board *b, int64_t table, const choice *c, double spare)
{
    const int *nodes = b->request->cluster.nodes;
    int wanted = c->cut.piece_count;
    int chosen_node = c->in_one_node ? pick_node(b, table, wanted, c->most_bytes + spare) : -1;
    int count = 0;
    for (int i = 0; i < rank_count_of(b) && count < wanted; i++) {
        int rank = b->order[i];
        b->picked[count] = rank;
        count += (!c->in_one_node || nodes[rank] == chosen_node) &&
                 can_take(b, table, rank, c->pieces[count].price.bytes + spare);
    }
    return count == wanted;
}

static void restore_order(board *b)
{
    int changed = 0;
    int kept = 0;
    for (int i = 0; i < rank_count_of(b); i++) {
        int rank = b->order[i];
        *(b->is_changed[rank] ? &b->scratch[changed++] : &b->order[kept++]) = rank;
        b->is_changed[rank] = false;
    }
    qsort_r(b->scratch, (size_t)changed, sizeof *b->scratch, compare_ranks, b);
    for (int at = rank_count_of(b) - 1; changed > 0; at--) {
        bool takes_kept = kept > 0 && comes_before(b, b->scratch[changed - 1], b->order[kept - 1]);
        b->order[at] = takes_kept ? b->order[--kept] : b->scratch[--changed];
    }
}

static void charge(board *b, const seat *s, price common, int sign)
{
    b->common.ns += sign * common.ns;
    b->common.bytes += sign * common.bytes;
    for (int i = 0; i < s->choice->cut.piece_count; i++) {
        b->own[s->ranks[i]].ns += sign * s->choice->pieces[i].price.ns;
        b->own[s->ranks[i]].bytes += sign * s->choice->pieces[i].price.bytes;
        b->is_changed[s->ranks[i]] = true;
    }
    restore_order(b);
}

static void count_kind(board *b, int64_t table, const choice *c, int sign)
{
    b->replica_count += c->cut.style == CUT_REPLICA ? sign : 0;
    b->strip_sharer_count += is_strip_sharer(b, table, c) ? sign : 0;
}

sb_status board_seat(board *b, int64_t table, const choice *c, const int *ranks)
{
    seat *s = &b->seats[table];
    SB_TRY(RESERVE(b->memory, s->ranks, c->cut.piece_count));
    memcpy(s->ranks, ranks, (size_t)c->cut.piece_count * sizeof *ranks);
    s->choice = c;
    charge(b, s, board_common_rise(b, table, c), 1);
    count_kind(b, table, c, 1);
    return SB_OK;
}

void board_unseat(board *b, int64_t table)
{
    seat *s = &b->seats[table];
    count_kind(b, table, s->choice, -1);
    charge(b, s, board_common_rise(b, table, s->choice), -1);
    s->choice = NULL;
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static bool are_alike(const priced_piece *a, const priced_piece *b)
{
    return a->price.ns == b->price.ns && a->price.bytes == b->price.bytes;
}

/* Pieces that are alike take their ranks in rising order, which is easier to read. */
sb_status board_place(arena *memory, const board *b, int64_t table, table_plan *placement)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = b->request;
    const seat *s = &b->seats[table];
    const priced_piece *pieces = s->choice->pieces;
    int count = s->choice->cut.piece_count;
    int *ranks = NULL;
    SB_TRY(RESERVE(&scratch, ranks, count));
    for (int first = 0, end = 0; first < count;) {
        while (end < count && are_alike(&pieces[first], &pieces[end])) {
            end++;
        }
        qsort(s->ranks + first, (size_t)(end - first), sizeof *s->ranks, compare_ints);
        for (; first < end; first++) {
            ranks[pieces[first].number] = s->ranks[first];
        }
    }
    SB_TRY(cut_table(memory, &request->tables.tables[table],
                     &request->statistics.tables[table].curve, s->choice->cut, placement));
    for (shard *at = placement->shards; at < grid_end(placement); at++) {
        at->rank = at->rank == EVERY_RANK ? EVERY_RANK : ranks[at->rank];
    }
    return SB_OK;
}
