/* The ways to cut each table that the search chooses among, with their costs. */
#ifndef SB_PLAN_SEARCH_CANDIDATES_H
#define SB_PLAN_SEARCH_CANDIDATES_H

#include "plan/cost/cost.h"
#include "plan/search/cuts.h"

/* Whole numbers, so that adding and taking away again is exact. */
typedef struct price {
    double ns;
    double bytes;
} price;

static inline price price_of(const load *l)
{
    return (price){ceil(load_ns(l)), ceil(load_bytes(l))};
}

typedef struct priced_piece {
    price price;
    int number; /* in its cut */
} priced_piece;

typedef struct candidate {
    cut cut;              /* a replica has no pieces */
    bool in_one_node;     /* its pieces */
    price common;         /* on every rank */
    priced_piece *pieces; /* the slowest first */
    price all_pieces;
    double most_bytes; /* of any piece */
} candidate;

typedef struct candidate_list {
    candidate *items; /* the simplest first */
    int count;
    const bool *is_allowed; /* for each rank, or NULL for all */
    price whole;            /* on its owner, if it were left whole */
} candidate_list;

/* Whether the job leaves both its sharding and its ranks to the planner. */
static inline bool table_is_free(const sb_table *table)
{
    return table->sharding == SB_SHARDING_AUTO && !table->one_node && !table->ranks;
}

/* Gives each table a list of at least one. With `keeps_free_whole`, a table that is free to go
 * anywhere can only stay whole. */
sb_status candidates_create(arena *memory, const plan_request *request, bool keeps_free_whole,
                            candidate_list **candidates);

#endif
