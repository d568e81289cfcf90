/* Adds tables to a layout and removes them. The ranks stay sorted by load: those that a change
 * touches are sorted, and merged back in. */
#include "plan/search/layout.h"

#include <stdlib.h>

static int rank_count_of(const layout *l)
{
    return l->request->cluster.rank_count;
}

static double least_common_bytes(const candidate_list *list)
{
    double least = INFINITY;
    for (int i = 0; i < list->count; i++) {
        least = fmin(least, list->items[i].common.bytes);
    }
    return least;
}

double layout_room(const layout *l, int rank)
{
    return (double)l->request->cluster.memory[rank] - l->own[rank].bytes - l->common.bytes;
}

double layout_least_room(const layout *l)
{
    double least = INFINITY;
    for (int rank = 0; rank < rank_count_of(l); rank++) {
        double room = layout_room(l, rank);
        least = room < least ? room : least;
    }
    return least;
}

double layout_mean_room(const layout *l)
{
    double sum = 0;
    for (int rank = 0; rank < rank_count_of(l); rank++) {
        sum += layout_room(l, rank);
    }
    return sum / rank_count_of(l);
}

static bool comes_before(const layout *l, int first, int second)
{
    double difference = l->orders_by_room ? layout_room(l, second) - layout_room(l, first)
                                          : l->own[first].ns - l->own[second].ns;
    return difference < 0 || (difference == 0 && first < second);
}

static int compare_ranks(const void *first, const void *second, void *l)
{
    return comes_before(l, *(const int *)second, *(const int *)first) -
           comes_before(l, *(const int *)first, *(const int *)second);
}

void layout_reorder(layout *l, bool by_room)
{
    l->orders_by_room = by_room;
    qsort_r(l->order, (size_t)rank_count_of(l), sizeof *l->order, compare_ranks, l);
}

sb_status layout_reset(arena *memory, const plan_request *request, const candidate_list *candidates,
                       layout *l)
{
    int rank_count = request->cluster.rank_count;
    load step = cost_of_step(request, false);
    l->memory = memory;
    l->request = request;
    l->candidates = candidates;
    l->common = price_of(&step);
    l->excluded_rank = -1;
    l->replica_count = 0;
    SB_TRY(RESERVE(memory, l->selections, request->tables.count));
    SB_TRY(RESERVE(memory, l->own, rank_count));
    SB_TRY(RESERVE(memory, l->order, rank_count));
    SB_TRY(RESERVE(memory, l->picked, rank_count));
    SB_TRY(RESERVE(memory, l->scratch, rank_count));
    SB_TRY(RESERVE(memory, l->is_changed, rank_count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        l->selections[t].candidate = NULL;
        l->common.bytes += least_common_bytes(&candidates[t]);
    }
    for (int rank = 0; rank < rank_count; rank++) {
        l->own[rank] = (price){0, 0};
        l->order[rank] = rank;
    }
    layout_reorder(l, false);
    return SB_OK;
}

price layout_common_rise(const layout *l, int64_t table, const candidate *c)
{
    load new_collective = {0};
    if (c->cut.style == CUT_REPLICA && l->replica_count == 0) {
        new_collective = cost_of_replica_sum(l->request);
    }
    return (price){c->common.ns + ceil(load_ns(&new_collective)),
                   c->common.bytes - least_common_bytes(&l->candidates[table])};
}

static bool can_take(const layout *l, int64_t table, int rank, double bytes)
{
    const bool *is_allowed = l->candidates[table].is_allowed;
    return rank != l->excluded_rank && (!is_allowed || is_allowed[rank]) &&
           layout_room(l, rank) >= bytes;
}

/* The first node, in the order of load, to have `count` ranks that can take a portion; or -1. */
static int pick_node(layout *l, int64_t table, int count, double bytes)
{
    const cluster *c = &l->request->cluster;
    int *counts = memset(l->scratch, 0, (size_t)c->node_count * sizeof *counts);
    for (const int *rank = l->order; rank < l->order + c->rank_count; rank++) {
        if (can_take(l, table, *rank, bytes) && ++counts[c->nodes[*rank]] == count) {
            return c->nodes[*rank];
        }
    }
    return -1;
}

bool layout_pick(layout *l, int64_t table, const candidate *c, double spare)
{
    const int *nodes = l->request->cluster.nodes;
    int wanted = c->cut.portion_count;
    int chosen_node = c->in_one_node ? pick_node(l, table, wanted, c->most_bytes + spare) : -1;
    int count = 0;
    for (int i = 0; i < rank_count_of(l) && count < wanted; i++) {
        int rank = l->order[i];
        bool is_in_reach = !c->in_one_node || nodes[rank] == chosen_node;
        if (is_in_reach && can_take(l, table, rank, c->portions[count].price.bytes + spare)) {
            l->picked[count++] = rank;
        }
    }
    return count == wanted;
}

static void restore_order(layout *l)
{
    int changed = 0;
    int kept = 0;
    for (int i = 0; i < rank_count_of(l); i++) {
        int rank = l->order[i];
        if (l->is_changed[rank]) {
            l->scratch[changed++] = rank;
        } else {
            l->order[kept++] = rank;
        }
        l->is_changed[rank] = false;
    }
    qsort_r(l->scratch, (size_t)changed, sizeof *l->scratch, compare_ranks, l);
    for (int at = rank_count_of(l) - 1; changed > 0; at--) {
        bool takes_kept = kept > 0 && comes_before(l, l->scratch[changed - 1], l->order[kept - 1]);
        l->order[at] = takes_kept ? l->order[--kept] : l->scratch[--changed];
    }
}

static void charge(layout *l, const selection *s, price common, int sign)
{
    l->common.ns += sign * common.ns;
    l->common.bytes += sign * common.bytes;
    for (int i = 0; i < s->candidate->cut.portion_count; i++) {
        l->own[s->ranks[i]].ns += sign * s->candidate->portions[i].price.ns;
        l->own[s->ranks[i]].bytes += sign * s->candidate->portions[i].price.bytes;
        l->is_changed[s->ranks[i]] = true;
    }
    restore_order(l);
}

sb_status layout_add(layout *l, int64_t table, const candidate *c, const int *ranks)
{
    selection *s = &l->selections[table];
    SB_TRY(RESERVE(l->memory, s->ranks, c->cut.portion_count));
    memcpy(s->ranks, ranks, (size_t)c->cut.portion_count * sizeof *ranks);
    s->candidate = c;
    charge(l, s, layout_common_rise(l, table, c), 1);
    l->replica_count += c->cut.style == CUT_REPLICA;
    return SB_OK;
}

void layout_remove(layout *l, int64_t table)
{
    selection *s = &l->selections[table];
    l->replica_count -= s->candidate->cut.style == CUT_REPLICA;
    charge(l, s, layout_common_rise(l, table, s->candidate), -1);
    s->candidate = NULL;
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static bool are_alike(const priced_portion *a, const priced_portion *b)
{
    return a->price.ns == b->price.ns && a->price.bytes == b->price.bytes;
}

/* Portions with equal prices get their ranks in ascending order, which is easier to read. */
sb_status layout_shards(arena *memory, const layout *l, int64_t table, table_plan *placement)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = l->request;
    const selection *s = &l->selections[table];
    const priced_portion *portions = s->candidate->portions;
    int count = s->candidate->cut.portion_count;
    int *ranks = NULL;
    SB_TRY(RESERVE(&scratch, ranks, count));
    for (int first = 0, end = 0; first < count;) {
        while (end < count && are_alike(&portions[first], &portions[end])) {
            end++;
        }
        qsort(s->ranks + first, (size_t)(end - first), sizeof *s->ranks, compare_ints);
        for (; first < end; first++) {
            ranks[portions[first].number] = s->ranks[first];
        }
    }
    SB_TRY(cut_table(memory, &request->tables.tables[table],
                     &request->statistics.tables[table].curve, s->candidate->cut, placement));
    for (shard *at = placement->shards; at < grid_end(placement); at++) {
        at->rank = at->rank == EVERY_RANK ? EVERY_RANK : ranks[at->rank];
    }
    return SB_OK;
}
