/* Sorts the samples over the ranks by group, and then by falling score. So even one huge group is
 * shared among them. A rank finishes the groups inside its range. Its first and its last may go on
 * in other ranges, and are put together from the tallies of all ranks' *edges*. */
#include "eval/groups.h"

#include "comm/agreement.h"
#include "data/encode/record.h"
#include "eval/sample_sort.h"

typedef struct member {
    uint64_t group;
    scored scored;
} member;

/* Of adjacent members of one group. Zero stands for none. */
typedef struct group_tally {
    uint64_t group;
    int64_t rows;
    int64_t positive_rows;
    pair_count pairs;
    double hits; /* positives among the group's top rows */
    double gain; /* the same, each discounted by its position */
} group_tally;

/* A rank's first and last group. If they are one, `first` is zero. */
typedef struct edges {
    group_tally first;
    group_tally last;
} edges;

/* The counts are doubles so that all can be reduced at once. */
typedef enum group_sum {
    SUM_GROUPS,
    SUM_UNGROUPED,
    SUM_WITH_BOTH,
    SUM_WEIGHT_WITH_BOTH,
    SUM_AUC,
    SUM_WITH_POSITIVE,
    SUM_WEIGHT_WITH_POSITIVE,
    SUM_NDCG,
    SUM_RECALL,
    GROUP_SUMS
} group_sum;

typedef struct group_walk {
    sb_context *context;
    int64_t top;
    const member *members; /* this rank's range */
    int64_t count;
    edges *edges; /* of each rank */
    double sums[GROUP_SUMS];
} group_walk;

static int compare_members(const void *first, const void *second)
{
    const member *a = first;
    const member *b = second;
    int by_group = (a->group > b->group) - (a->group < b->group);
    return by_group ? by_group : scored_compare(&a->scored, &b->scored);
}

static sb_status sort_members(arena *memory, grouped_scores own, group_walk *w)
{
    SCOPED_ARENA(scratch);
    member *members = NULL;
    int64_t count = 0;
    item_list sorted;
    SB_TRY_ALL(w->context, status_first(RESERVE(&scratch, members, own.count),
                                        RESERVE(memory, w->edges, w->context->size)));
    for (int64_t i = 0; i < own.count; i++) {
        w->sums[SUM_UNGROUPED] += own.groups[i] == NO_KEY;
        if (own.groups[i] != NO_KEY && own.scores[i].weight != 0) {
            members[count++] = (member){own.groups[i], own.scores[i]};
        }
    }
    SB_TRY(sample_sort(memory, w->context, (sort_order){sizeof *members, compare_members},
                       (item_list){members, count}, &sorted));
    w->members = sorted.items;
    w->count = sorted.count;
    return SB_OK;
}

/* Positions count from 0. */
static double sum_of_discounts(range positions)
{
    double sum = 0;
    for (int64_t position = positions.begin; position < positions.end; position++) {
        sum += 1 / log2((double)position + 2);
    }
    return sum;
}

static void tally_append(group_tally *t, group_tally lower)
{
    t->group = lower.group;
    t->rows += lower.rows;
    t->positive_rows += lower.positive_rows;
    pairs_append(&t->pairs, lower.pairs);
    t->hits += lower.hits;
    t->gain += lower.gain;
}

/* Tallies the members that tie with the one at `*next`, and moves past them. They take the group's
 * positions from `position` on, and each of those has their mean label. */
static group_tally take_ties(const group_walk *w, int64_t position, int64_t *next)
{
    const member *first = &w->members[*next];
    group_tally t = {.group = first->group};
    for (; *next < w->count && compare_members(first, &w->members[*next]) == 0; ++*next) {
        t.rows++;
        t.positive_rows += w->members[*next].scored.weight > 0;
        pairs_add_tied(&t.pairs, w->members[*next].scored);
    }
    range at_top = range_overlap((range){position, position + t.rows}, (range){0, w->top});
    double mean_label = (double)t.positive_rows / (double)t.rows;
    t.hits = mean_label * (double)range_size(at_top);
    t.gain = mean_label * sum_of_discounts(at_top);
    return t;
}

/* The same for this rank's members of a group. */
static group_tally take_group(const group_walk *w, int64_t position, int64_t *next)
{
    group_tally t = {.group = w->members[*next].group};
    while (*next < w->count && w->members[*next].group == t.group) {
        tally_append(&t, take_ties(w, position + t.rows, next));
    }
    return t;
}

/* A group counts with the mean weight of its rows. */
static void add_whole_group(group_walk *w, group_tally t)
{
    w->sums[SUM_GROUPS] += t.rows > 0;
    if (t.positive_rows == 0) {
        return;
    }
    double weight = pairs_weight(t.pairs) / (double)t.rows;
    double best_gain = sum_of_discounts((range){0, min64(t.positive_rows, w->top)});
    w->sums[SUM_WITH_POSITIVE]++;
    w->sums[SUM_WEIGHT_WITH_POSITIVE] += weight;
    w->sums[SUM_NDCG] += weight * t.gain / best_gain;
    w->sums[SUM_RECALL] += weight * t.hits / (double)t.positive_rows;
    if (t.positive_rows < t.rows) {
        w->sums[SUM_WITH_BOTH]++;
        w->sums[SUM_WEIGHT_WITH_BOTH] += weight;
        w->sums[SUM_AUC] += weight * pairs_auc(t.pairs);
    }
}

/* How many rows of this rank's first group the lower ranks have. */
static sb_status find_first_position(const group_walk *w, int64_t *position)
{
    edges own = {.last.group = w->count > 0 ? w->members[w->count - 1].group : NO_KEY};
    for (int64_t i = w->count - 1; i >= 0 && w->members[i].group == own.last.group; i--) {
        own.last.rows++;
    }
    SB_TRY(comm_gather_all(w->context, &own, w->edges, sizeof own));
    *position = 0;
    for (const edges *e = w->edges; w->count > 0 && e < w->edges + w->context->rank; e++) {
        *position += e->last.group == w->members[0].group ? e->last.rows : 0;
    }
    return SB_OK;
}

static edges add_inner_groups(group_walk *w, int64_t first_position)
{
    edges own = {0};
    for (int64_t next = 0; next < w->count;) {
        bool is_first = next == 0;
        group_tally t = take_group(w, is_first ? first_position : 0, &next);
        if (next == w->count) {
            own.last = t;
        } else if (is_first) {
            own.first = t;
        } else {
            add_whole_group(w, t);
        }
    }
    return own;
}

/* Adds an edge to the group that is `open`, or else finishes that and opens the edge's. */
static void join_edge(group_walk *w, group_tally edge, group_tally *open)
{
    if (edge.group == open->group) {
        tally_append(open, edge);
    } else if (edge.rows > 0) {
        add_whole_group(w, *open);
        *open = edge;
    }
}

static void add_groups_at_edges(group_walk *w)
{
    group_tally open = {0};
    for (const edges *e = w->edges; e < w->edges + w->context->size; e++) {
        join_edge(w, e->first, &open);
        join_edge(w, e->last, &open);
    }
    add_whole_group(w, open);
}

static double mean_of(double sum, double weight)
{
    return weight > 0 ? sum / weight : NAN;
}

static sb_status take_means(const double *sums, int64_t label, sb_evaluation *e)
{
    sb_metrics *m = &e->labels[label];
    if (sums[SUM_GROUPS] > UINT32_MAX) {
        return REFUSE("data.eval_group has more than 2^32 - 1 groups; evaluate on fewer rows");
    }
    e->groups = (int64_t)sums[SUM_GROUPS];
    e->ungrouped_samples = (int64_t)sums[SUM_UNGROUPED];
    m->groups_with_both = (uint32_t)sums[SUM_WITH_BOTH];
    m->groups_with_positive = (uint32_t)sums[SUM_WITH_POSITIVE];
    m->group_auc = mean_of(sums[SUM_AUC], sums[SUM_WEIGHT_WITH_BOTH]);
    m->ndcg = mean_of(sums[SUM_NDCG], sums[SUM_WEIGHT_WITH_POSITIVE]);
    m->recall = mean_of(sums[SUM_RECALL], sums[SUM_WEIGHT_WITH_POSITIVE]);
    return SB_OK;
}

sb_status groups_compute(sb_context *context, grouped_scores own, int64_t label, sb_evaluation *e)
{
    SCOPED_ARENA(scratch);
    group_walk w = {.context = context, .top = e->top};
    int64_t first_position = 0;
    SB_TRY(sort_members(&scratch, own, &w));
    SB_TRY(find_first_position(&w, &first_position));
    edges own_edges = add_inner_groups(&w, first_position);
    SB_TRY(comm_gather_all(context, &own_edges, w.edges, sizeof own_edges));
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, w.sums, GROUP_SUMS));
    add_groups_at_edges(&w);
    return take_means(w.sums, label, e);
}
