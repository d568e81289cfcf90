/* Greedy planning: adds tables from the costliest down, each by the candidate that adds least
 * time. */
#include "plan/search/placers.h"

#include <stdlib.h>

/* Picks ranks for a candidate, if it fits. */
static bool pick(layout *l, int64_t table, const candidate *c, double least_room, double headroom)
{
    double rise = layout_common_rise(l, table, c).bytes;
    return rise <= least_room && layout_pick(l, table, c, rise + headroom);
}

/* The time that a picked candidate adds to the average rank, plus how far it pushes a rank past
 * `level`. */
static double score_of(const layout *l, int64_t table, const candidate *c, double level)
{
    double top = level;
    for (int i = 0; i < c->cut.portion_count; i++) {
        double ns = l->own[l->picked[i]].ns + c->portions[i].price.ns;
        top = ns > top ? ns : top;
    }
    return layout_common_rise(l, table, c).ns +
           c->all_portions.ns / l->request->cluster.rank_count + top - level;
}

sb_status greedy_add(layout *l, int64_t table, range tried, allowance allowed)
{
    const candidate *all = l->candidates[table].items;
    const candidate *best = NULL;
    double best_score = INFINITY;
    double least_room = layout_least_room(l);
    double level = fmax(allowed.level, layout_ns(l) - l->common.ns);
    for (const candidate *c = all + tried.begin; c < all + tried.end; c++) {
        if (!pick(l, table, c, least_room, allowed.headroom)) {
            continue;
        }
        double score = score_of(l, table, c, level);
        if (score < best_score) {
            best = c;
            best_score = score;
        }
    }
    return best && pick(l, table, best, least_room, allowed.headroom)
               ? layout_add(l, table, best, l->picked)
               : SB_OK;
}

typedef struct ranking {
    const candidate_list *candidates;
    bool by_bytes;
} ranking;

static int compare_tables(const void *first, const void *second, void *context)
{
    const ranking *r = context;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    price of_a = r->candidates[a].whole;
    price of_b = r->candidates[b].whole;
    double difference = r->by_bytes ? of_b.bytes - of_a.bytes : of_b.ns - of_a.ns;
    return difference != 0 ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

sb_status tables_by_cost(arena *memory, const plan_request *request,
                         const candidate_list *candidates, bool by_bytes, int64_t **order)
{
    SB_TRY(RESERVE(memory, *order, request->tables.count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        (*order)[t] = t;
    }
    qsort_r(*order, (size_t)request->tables.count, sizeof **order, compare_tables,
            &(ranking){candidates, by_bytes});
    return SB_OK;
}

/* One way to make a greedy plan. */
typedef struct strategy {
    bool by_bytes;   /* order the tables by bytes instead of by time */
    double level;    /* the allowance's level, as a multiple of the ranks' mean time */
    double headroom; /* its headroom, as a fraction of the mean spare memory */
} strategy;

static const strategy STRATEGIES[] = {
    {.level = 1},
    {.level = 0.7},
    {.level = 1.1, .headroom = 0.25},
    {.level = 1.3, .headroom = 0.25},
    {.by_bytes = true, .level = 1.1, .headroom = 0.25},
    {.by_bytes = true, .level = 1, .headroom = 0.5},
    {.by_bytes = true, .level = 0},
};

/* The layout must be empty. */
static allowance allowance_of(const layout *l, strategy how)
{
    int rank_count = l->request->cluster.rank_count;
    double level = 0;
    double spare = layout_mean_room(l);
    for (int64_t t = 0; t < l->request->tables.count; t++) {
        level += how.level * l->candidates[t].whole.ns / rank_count;
        spare -= l->candidates[t].whole.bytes / rank_count;
    }
    return (allowance){level, how.headroom * fmax(spare, 0)};
}

/* Adds the pinned tables or the unpinned ones, and stops at the first that does not fit. */
static sb_status add_in_order(layout *l, const int64_t *order, bool pinned, allowance allowed,
                              bool *all_fit)
{
    for (int64_t i = 0; *all_fit && i < l->request->tables.count; i++) {
        const candidate_list *list = &l->candidates[order[i]];
        if ((list->is_allowed != NULL) == pinned) {
            SB_TRY(greedy_add(l, order[i], (range){0, list->count}, allowed));
            *all_fit = l->selections[order[i]].candidate != NULL;
        }
    }
    return SB_OK;
}

/* Tables that are pinned to ranks go first, since the others can be placed around them. */
static sb_status fill_greedily(layout *l, strategy how, bool *all_fit)
{
    SCOPED_ARENA(scratch);
    int64_t *order = NULL;
    SB_TRY(layout_reset(l->memory, l->request, l->candidates, l));
    SB_TRY(tables_by_cost(&scratch, l->request, l->candidates, how.by_bytes, &order));
    allowance allowed = allowance_of(l, how);
    *all_fit = true;
    SB_TRY(add_in_order(l, order, true, allowed, all_fit));
    return add_in_order(l, order, false, allowed, all_fit);
}

sb_status greedy_start(arena *memory, const plan_request *request, const candidate_list *candidates,
                       layout *l, bool *has_found)
{
    const strategy *best = NULL;
    double best_ns = INFINITY;
    SB_TRY(layout_reset(memory, request, candidates, l));
    for (const strategy *s = STRATEGIES; s < STRATEGIES + COUNT_OF(STRATEGIES); s++) {
        SB_TRY(fill_greedily(l, *s, has_found));
        if (*has_found && layout_ns(l) < best_ns) {
            best = s;
            best_ns = layout_ns(l);
        }
    }
    return best ? fill_greedily(l, *best, has_found) : SB_OK;
}
