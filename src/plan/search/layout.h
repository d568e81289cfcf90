/* A layout is a plan under construction: each table's cut and ranks, and each rank's load. */
#ifndef SB_PLAN_SEARCH_LAYOUT_H
#define SB_PLAN_SEARCH_LAYOUT_H

#include "plan/search/candidates.h"

/* What has been chosen for a table. */
typedef struct selection {
    const candidate *candidate; /* NULL while the table is not in the layout */
    int *ranks;                 /* one for each of the candidate's portions */
} selection;

typedef struct layout {
    arena *memory;
    const plan_request *request;
    const candidate_list *candidates;
    bool orders_by_room; /* `order` is by free memory instead of by time */
    selection *selections;
    price *own;        /* of each rank */
    price common;      /* on every rank; a table not yet added counts with its least bytes */
    int *order;        /* the ranks, least burdened first */
    int replica_count; /* the tables that need the all-reduce of replicas */

    int excluded_rank; /* a rank that layout_pick passes over, or -1 */
    int *picked;       /* the result of layout_pick */
    int *scratch;      /* for each rank */
    bool *is_changed;  /* for each rank, until it is back in order */
} layout;

/* Makes an empty layout, ordered by time. One that has been made before keeps its memory. */
sb_status layout_reset(arena *memory, const plan_request *request, const candidate_list *candidates,
                       layout *l);

void layout_reorder(layout *l, bool by_room);

/* A rank's free bytes, which may be negative. */
double layout_room(const layout *l, int rank);
double layout_least_room(const layout *l);
double layout_mean_room(const layout *l);

/* What adding a table by this candidate would add to `common`. */
price layout_common_rise(const layout *l, int64_t table, const candidate *c);

/* Picks, for each portion in turn, the next least burdened rank that the table may use and that has
 * room for it and `spare` bytes more. False if there are too few. */
bool layout_pick(layout *l, int64_t table, const candidate *c, double spare);

sb_status layout_add(layout *l, int64_t table, const candidate *c, const int *ranks);
void layout_remove(layout *l, int64_t table);

/* Allocates and fills in the placement of a table that is in the layout. */
sb_status layout_shards(arena *memory, const layout *l, int64_t table, table_plan *placement);

/* The slowest rank's time. The layout is ordered by time. */
static inline double layout_ns(const layout *l)
{
    return l->common.ns + l->own[l->order[l->request->cluster.rank_count - 1]].ns;
}

#endif
