/* Adds tables to a layout one at a time, each as seems best then. */
#ifndef SB_PLAN_SEARCH_GREEDY_H
#define SB_PLAN_SEARCH_GREEDY_H

#include "plan/search/layout.h"

/* Fills `l`, which starts as zero, with the best of a few greedy plans. If none of them fits in
 * memory, `*has_found` is false. */
sb_status greedy_start(arena *memory, const plan_request *request, const candidate_list *candidates,
                       layout *l, bool *has_found);

/* How far a table may fill the ranks. */
typedef struct allowance {
    double level;    /* that they may reach for free, in nanoseconds of their own */
    double headroom; /* the bytes that they must keep, for what later tables add on every rank */
} allowance;

/* Adds the table by the best of some of its candidates, unless none fits. */
sb_status greedy_add(layout *l, int64_t table, range tried, allowance allowed);

/* The tables from the costliest down, in time or in bytes. */
sb_status tables_by_cost(arena *memory, const plan_request *request,
                         const candidate_list *candidates, bool by_bytes, int64_t **order);

#endif
