/* The ways to cut each table that the search chooses among, with their costs. */
#ifndef SB_PLAN_SEARCH_CANDIDATES_H
#define SB_PLAN_SEARCH_CANDIDATES_H

#include "plan/cost/cost.h"
#include "plan/search/cuts.h"

/* Both are whole numbers, so that adding a price and subtracting it again is exact. */
typedef struct price {
    double ns;
    double bytes;
} price;

static inline price price_of(const load *l)
{
    return (price){ceil(load_ns(l)), ceil(load_bytes(l))};
}

typedef struct priced_portion {
    price price;
    int number; /* in its cut */
} priced_portion;

typedef struct candidate {
    cut cut;                  /* a replica has no portions */
    bool in_one_node;         /* all its portions must be in one node */
    price common;             /* on every rank */
    priced_portion *portions; /* the slowest first */
    price all_portions;
    double most_bytes; /* of any portion */
} candidate;

typedef struct candidate_list {
    candidate *items; /* the simplest first */
    int count;
    const bool *is_allowed; /* for each rank, or NULL for all */
    price whole;            /* what the uncut table would cost its owner */
} candidate_list;

/* Whether the job leaves both its sharding and its ranks to the planner. */
static inline bool table_is_free(const sb_table *table)
{
    return table->sharding == SB_SHARDING_AUTO && !table->one_node && !table->ranks;
}

/* Gives each table at least one candidate. With `keeps_free_whole`, a free table's only candidate
 * is to stay whole. */
sb_status candidates_create(arena *memory, const plan_request *request, bool keeps_free_whole,
                            candidate_list **candidates);

#endif
