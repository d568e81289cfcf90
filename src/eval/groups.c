/* Sorts the samples over the ranks by group, and then by falling score. So even one huge group is
 * shared among them. A rank finishes the groups inside its range. Its first and its last may go on
 * in other ranges, and are put together from the tallies of all ranks' *edges*. */
#include "eval/groups.h"

#include "comm/agreement.h"
#include "data/encode/record.h"
#include "eval/sample_sort.h"
#include "job/metrics.h"

/* A group's members form up to three lists, one after another. */
typedef enum member_list {
    AS_PREDICTED, /* its labelled samples */
    AT_BEST,      /* those above 0 again, with their labels for scores; a yes or no needs none */
    UNLABELLED
} member_list;

typedef struct member {
    uint64_t group;
    member_list list;
    scored scored; /* an amount below 0 is 0 here */
} member;

/* Of adjacent members of one group. Zero stands for none. */
typedef struct group_tally {
    uint64_t group;
    int64_t rows; /* this and all but the last are of the list AS_PREDICTED */
    double label_sum;
    float least_label;
    float most_label;
    pair_count pairs;
    double hits;      /* the sum of the labels of the group's top rows */
    double gain;      /* the same, each discounted by its position */
    double best_gain; /* the same for the list AT_BEST */
} group_tally;

/* The end of a rank's range: its last member, and how many of that one's list it has. */
typedef struct range_end {
    member last;
    int64_t count;
} range_end;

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
    sb_label_kind kind;
    const member *members; /* this rank's range */
    int64_t count;
    range_end *ends; /* this and the next are of each rank */
    edges *edges;
    double sums[GROUP_SUMS];
} group_walk;

static int compare_lists(const member *a, const member *b)
{
    int by_group = (a->group > b->group) - (a->group < b->group);
    return by_group ? by_group : (int)a->list - (int)b->list;
}

static int compare_members(const void *first, const void *second)
{
    const member *a = first;
    const member *b = second;
    int by_list = compare_lists(a, b);
    return by_list ? by_list : scored_compare(&a->scored, &b->scored);
}

/* Returns how many it has written: up to two. */
static int write_members(const group_walk *w, uint64_t group, scored s, member *to)
{
    if (group == NO_KEY || s.weight == 0) {
        return 0;
    }
    to[0] = (member){group, scored_has_label(s) ? AS_PREDICTED : UNLABELLED, s};
    to[0].scored.label = fmaxf(s.label, 0);
    if (w->kind == SB_LABEL_YES_OR_NO || to[0].scored.label == 0) {
        return 1;
    }
    to[1] = (member){group, AT_BEST, {s.label, s.label, s.weight}};
    return 2;
}

static sb_status reserve_ranks(arena *memory, group_walk *w)
{
    SB_TRY(RESERVE(memory, w->ends, w->context->size));
    return RESERVE(memory, w->edges, w->context->size);
}

static sb_status sort_members(arena *memory, grouped_scores own, group_walk *w)
{
    SCOPED_ARENA(scratch);
    member *members = NULL;
    int64_t most = w->kind == SB_LABEL_YES_OR_NO ? own.count : 2 * own.count;
    int64_t count = 0;
    item_list sorted;
    SB_TRY_ALL(w->context,
               status_first(RESERVE(&scratch, members, most), reserve_ranks(memory, w)));
    for (int64_t i = 0; i < own.count; i++) {
        w->sums[SUM_UNGROUPED] += own.groups[i] == NO_KEY;
        count += write_members(w, own.groups[i], own.scores[i], members + count);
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
    if (lower.rows > 0) {
        t->least_label = t->rows > 0 ? fminf(t->least_label, lower.least_label) : lower.least_label;
        t->most_label = fmaxf(t->most_label, lower.most_label);
    }
    t->group = lower.group;
    t->rows += lower.rows;
    t->label_sum += lower.label_sum;
    pairs_append(&t->pairs, lower.pairs);
    t->hits += lower.hits;
    t->gain += lower.gain;
    t->best_gain += lower.best_gain;
}

/* Tallies the members that tie with the one at `*next`, and moves past them. They take their list's
 * positions from `position` on, and each of those has their mean label. */
static group_tally take_ties(const group_walk *w, int64_t position, int64_t *next)
{
    const member *first = &w->members[*next];
    group_tally t = {.group = first->group, .least_label = INFINITY};
    for (; *next < w->count && compare_members(first, &w->members[*next]) == 0; ++*next) {
        scored s = w->members[*next].scored;
        t.rows++;
        t.label_sum += s.label;
        t.least_label = fminf(t.least_label, s.label);
        t.most_label = fmaxf(t.most_label, s.label);
        pairs_add_tied(&t.pairs, s);
    }
    range at_top = range_overlap((range){position, position + t.rows}, (range){0, w->top});
    double mean_label = t.label_sum / (double)t.rows;
    t.hits = mean_label * (double)range_size(at_top);
    t.gain = mean_label * sum_of_discounts(at_top);
    return first->list == AS_PREDICTED
               ? t
               : (group_tally){.group = t.group, .best_gain = first->list == AT_BEST ? t.gain : 0};
}

/* The same for this rank's members of a group. `position` is that of the first in its list. */
static group_tally take_group(const group_walk *w, int64_t position, int64_t *next)
{
    group_tally t = {.group = w->members[*next].group};
    for (int64_t list_start = *next - position;
         *next < w->count && w->members[*next].group == t.group;) {
        member_list list = w->members[*next].list;
        tally_append(&t, take_ties(w, *next - list_start, next));
        list_start = *next < w->count && w->members[*next].list != list ? *next : list_start;
    }
    return t;
}

/* A group counts with the mean weight of its rows. */
static void add_whole_group(group_walk *w, group_tally t)
{
    w->sums[SUM_GROUPS] += t.group != NO_KEY;
    if (t.label_sum == 0) {
        return;
    }
    double weight = t.pairs.weight / (double)t.rows;
    double best_gain = w->kind == SB_LABEL_YES_OR_NO
                           ? sum_of_discounts((range){0, min64((int64_t)t.label_sum, w->top)})
                           : t.best_gain;
    w->sums[SUM_WITH_POSITIVE]++;
    w->sums[SUM_WEIGHT_WITH_POSITIVE] += weight;
    w->sums[SUM_NDCG] += weight * t.gain / best_gain;
    w->sums[SUM_RECALL] += weight * t.hits / t.label_sum;
    if (t.least_label < t.most_label) {
        w->sums[SUM_WITH_BOTH]++;
        w->sums[SUM_WEIGHT_WITH_BOTH] += weight;
        w->sums[SUM_AUC] += weight * pairs_auc(t.pairs);
    }
}

/* How many members of this rank's first list the lower ranks have. */
static sb_status find_first_position(const group_walk *w, int64_t *position)
{
    range_end own = {0};
    own.last = w->count > 0 ? w->members[w->count - 1] : own.last;
    for (int64_t i = w->count - 1; i >= 0 && compare_lists(&w->members[i], &own.last) == 0; i--) {
        own.count++;
    }
    SB_TRY(comm_gather_all(w->context, &own, w->ends, sizeof own));
    *position = 0;
    for (const range_end *e = w->ends; w->count > 0 && e < w->ends + w->context->rank; e++) {
        *position += compare_lists(&e->last, w->members) == 0 ? e->count : 0;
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
    } else if (edge.group != NO_KEY) {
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
    m->group_auc = metric_suits(&METRICS[BEST_BY_GROUP_AUC], e->kinds[label])
                       ? mean_of(sums[SUM_AUC], sums[SUM_WEIGHT_WITH_BOTH])
                       : NAN;
    m->ndcg = mean_of(sums[SUM_NDCG], sums[SUM_WEIGHT_WITH_POSITIVE]);
    m->recall = mean_of(sums[SUM_RECALL], sums[SUM_WEIGHT_WITH_POSITIVE]);
    return SB_OK;
}

sb_status groups_compute(sb_context *context, grouped_scores own, int64_t label, sb_evaluation *e)
{
    SCOPED_ARENA(scratch);
    group_walk w = {.context = context, .top = e->top, .kind = e->kinds[label]};
    int64_t first_position = 0;
    SB_TRY(sort_members(&scratch, own, &w));
    SB_TRY(find_first_position(&w, &first_position));
    edges own_edges = add_inner_groups(&w, first_position);
    SB_TRY(comm_gather_all(context, &own_edges, w.edges, sizeof own_edges));
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, w.sums, GROUP_SUMS));
    add_groups_at_edges(&w);
    return take_means(w.sums, label, e);
}
