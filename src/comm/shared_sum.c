/* Lays out the levels of a shared sum, and runs them on the transport's all-to-all-v. */
#include "comm/shared_sum.h"

#include <assert.h>
#include <stdlib.h>

#include "base/bf16.h"
#include "comm/collective.h"

typedef struct sharer {
    int rank;
    int place;
    int node_size;
} sharer;

/* The place, in a node of `size` ranks, whose stripe has this rank's share. It lies as far through
 * that node as the rank does through its own. */
static int place_of_stripe(sharer of, int size)
{
    return (int)((2 * (int64_t)of.place + 1) * size / (2 * (int64_t)of.node_size));
}

/* Orders the ranks by how far through their nodes they lie, which makes every stripe one range. */
static int compare_sharers(const void *left, const void *right)
{
    const sharer *a = left;
    const sharer *b = right;
    int64_t of_a = (2 * (int64_t)a->place + 1) * b->node_size;
    int64_t of_b = (2 * (int64_t)b->place + 1) * a->node_size;
    return of_a == of_b ? a->rank - b->rank : (of_a > of_b) - (of_a < of_b);
}

static sharer sharer_of(const node_map *nodes, int rank)
{
    return (sharer){rank, nodes->place_of[rank], node_size(nodes, nodes->node_of[rank])};
}

/* For each rank: its share, and its stripe if it is in this rank's node. */
typedef struct partition {
    range *shares;
    range *stripes;
} partition;

static sb_status divide(arena *memory, const sb_context *context, const int64_t *bounds,
                        partition *p)
{
    const node_map *nodes = &context->nodes;
    int own_node = nodes->node_of[context->rank];
    sharer *order = NULL;
    SB_TRY(RESERVE(memory, order, context->size));
    SB_TRY(RESERVE(memory, p->shares, context->size));
    SB_TRY(RESERVE(memory, p->stripes, context->size));
    for (int rank = 0; rank < context->size; rank++) {
        order[rank] = sharer_of(nodes, rank);
    }
    qsort(order, (size_t)context->size, sizeof *order, compare_sharers);
    for (int i = 0, previous = -1; i < context->size; i++) {
        int place = place_of_stripe(order[i], node_size(nodes, own_node));
        range *stripe = &p->stripes[node_rank(nodes, own_node, place)];
        p->shares[order[i].rank] = (range){bounds[i], bounds[i + 1]};
        *stripe = (range){place == previous ? stripe->begin : bounds[i], bounds[i + 1]};
        previous = place;
    }
    return SB_OK;
}

static sb_status add_level(arena *lent, shared_sum *s, range held, range own)
{
    sum_level *l = &s->levels[s->level_count++];
    /* A gather's two sides lie in one array, and MPI forbids them to start at one address. */
    *l = (sum_level){held, own, .first_sent = own.begin == held.begin ? own.end : held.begin};
    SB_TRY(RESERVE(lent, l->part_counts, s->context->size));
    SB_TRY(RESERVE(lent, l->part_offsets, s->context->size));
    SB_TRY(RESERVE(lent, l->own_counts, s->context->size));
    return RESERVE(lent, l->term_offsets, s->context->size);
}

static void add_part(sum_level *l, int rank, range part)
{
    l->part_counts[rank] = (int)range_size(part);
    l->part_offsets[rank] = range_size(part) > 0 ? (int)(part.begin - l->first_sent) : 0;
}

static void add_partner(sum_level *l, int rank)
{
    l->own_counts[rank] = (int)range_size(l->own);
    l->term_offsets[rank] = (int)(l->partner_count++ * range_size(l->own));
}

static void connect_node(sum_level *l, const sb_context *context, const range *stripes)
{
    const int *node_of = context->nodes.node_of;
    for (int rank = 0; rank < context->size; rank++) {
        if (rank != context->rank && node_of[rank] == node_of[context->rank]) {
            add_part(l, rank, stripes[rank]);
            add_partner(l, rank);
        }
    }
}

static void connect_nodes(sum_level *l, const sb_context *context, const range *shares)
{
    const node_map *nodes = &context->nodes;
    sharer self = sharer_of(nodes, context->rank);
    for (int rank = 0; rank < context->size; rank++) {
        sharer other = sharer_of(nodes, rank);
        if (nodes->node_of[rank] == nodes->node_of[self.rank]) {
            continue;
        }
        if (place_of_stripe(other, self.node_size) == self.place) {
            add_part(l, rank, shares[rank]);
        }
        if (place_of_stripe(self, other.node_size) == other.place) {
            add_partner(l, rank);
        }
    }
}

static const sum_level *last_level(const shared_sum *s)
{
    return &s->levels[s->level_count - 1];
}

static sb_status reserve_buffers(arena *lent, shared_sum *s, sb_dtype wire)
{
    int64_t most_terms = 1;
    for (const sum_level *l = s->levels; l <= last_level(s); l++) {
        most_terms = max64(most_terms, l->partner_count * range_size(l->own));
    }
    if (most_terms > s->context->max_exchange_words) {
        return REFUSE("rank %d would receive more of the dense gradients at once than a transport "
                      "can count; set train.dense_update: whole",
                      s->context->rank);
    }
    SB_TRY(RESERVE(lent, s->zeros, s->context->size));
    SB_TRY(RESERVE(lent, s->terms, most_terms));
    return wire == SB_BF16 ? RESERVE(lent, s->halves, range_size(last_level(s)->held) + 1) : SB_OK;
}

sb_status shared_sum_init(arena *lent, sb_context *context, sum_request request, shared_sum *s)
{
    SCOPED_ARENA(scratch);
    partition p = {0};
    range all = {request.bounds[0], request.bounds[context->size]};
    assert(context->size > 1);
    *s = (shared_sum){.context = context, .team = request.team};
    SB_TRY(divide(&scratch, context, request.bounds, &p));
    if (context->nodes.largest > 1) {
        SB_TRY(add_level(lent, s, all, p.stripes[context->rank]));
        connect_node(s->levels, context, p.stripes);
    }
    if (context->nodes.count > 1) {
        SB_TRY(add_level(lent, s, p.stripes[context->rank], p.shares[context->rank]));
        connect_nodes(&s->levels[s->level_count - 1], context, p.shares);
    }
    return reserve_buffers(lent, s, request.wire);
}

static sb_status begin_level(shared_sum *s, sb_blocks sent, sb_blocks received, int element_bytes)
{
    return comm_all_to_all_begin(s->context, DOING_DENSE_SUM, sent, received, element_bytes,
                                 &s->transfer);
}

/* One level's work on an array. */
typedef struct summing {
    const shared_sum *sum;
    const sum_level *level;
    float *values;
} summing;

static bool is_bf16(const summing *w)
{
    return w->sum->halves && w->level == last_level(w->sum);
}

static int64_t work_to_narrow(const void *subject, int64_t item)
{
    (void)item;
    return range_size(((const summing *)subject)->level->held);
}

static void narrow(const void *subject, task t)
{
    const summing *w = subject;
    range floats = task_range(t, range_size(w->level->held));
    bf16_narrow_all(w->sum->halves + floats.begin, w->values + w->level->held.begin + floats.begin,
                    range_size(floats));
}

static sb_status send_terms(shared_sum *s, summing w)
{
    const sum_level *l = w.level;
    sb_blocks sent = {w.values + l->first_sent, l->part_counts, l->part_offsets};
    if (is_bf16(&w)) {
        team_run(s->team,
                 (task_list){narrow, work_to_narrow, &w, .item_count = 1, .splits_items = true});
        sent.data = s->halves + (l->first_sent - l->held.begin);
    }
    return begin_level(s, sent, (sb_blocks){s->terms, l->own_counts, l->term_offsets},
                       is_bf16(&w) ? sizeof(uint16_t) : sizeof(float));
}

static int64_t work_to_add(const void *subject, int64_t item)
{
    (void)item;
    const sum_level *l = ((const summing *)subject)->level;
    return l->partner_count * range_size(l->own);
}

static void add(const void *subject, task t)
{
    const summing *w = subject;
    int64_t count = range_size(w->level->own);
    range floats = task_range(t, count);
    float *sums = w->values + w->level->own.begin;
    for (int64_t partner = 0; partner < w->level->partner_count; partner++) {
        if (is_bf16(w)) {
            const uint16_t *terms = (const uint16_t *)w->sum->terms + partner * count;
#pragma omp simd
            for (int64_t i = floats.begin; i < floats.end; i++) {
                sums[i] += bf16_widen(terms[i]);
            }
        } else {
            const float *terms = w->sum->terms + partner * count;
#pragma omp simd
            for (int64_t i = floats.begin; i < floats.end; i++) {
                sums[i] += terms[i];
            }
        }
    }
}

static sb_status add_terms(shared_sum *s, summing w)
{
    SB_TRY(transfer_end(&s->transfer));
    team_run(s->team, (task_list){add, work_to_add, &w, .item_count = 1, .splits_items = true});
    return SB_OK;
}

sb_status shared_sum_begin(shared_sum *s, float *values)
{
    if (s->level_count > 1) {
        SB_TRY(send_terms(s, (summing){s, s->levels, values}));
        SB_TRY(add_terms(s, (summing){s, s->levels, values}));
    }
    return send_terms(s, (summing){s, last_level(s), values});
}

sb_status shared_sum_end(shared_sum *s, float *values)
{
    return add_terms(s, (summing){s, last_level(s), values});
}

/* A level in reverse. All partners are sent the same block. */
static sb_status send_own(shared_sum *s, const sum_level *l, float *values)
{
    float *own = range_size(l->own) > 0 ? values + l->own.begin : s->terms;
    return begin_level(s, (sb_blocks){own, l->own_counts, s->zeros},
                       (sb_blocks){values + l->first_sent, l->part_counts, l->part_offsets},
                       sizeof *values);
}

sb_status shared_gather_begin(shared_sum *s, float *values)
{
    return send_own(s, last_level(s), values);
}

sb_status shared_gather_end(shared_sum *s, float *values)
{
    if (s->level_count > 1) {
        SB_TRY(transfer_end(&s->transfer));
        SB_TRY(send_own(s, s->levels, values));
    }
    return transfer_end(&s->transfer);
}
