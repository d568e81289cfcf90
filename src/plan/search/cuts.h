/* The ways to cut a table into portions. A portion is the shards of one table that go to one
 * rank. */
#ifndef SB_PLAN_SEARCH_CUTS_H
#define SB_PLAN_SEARCH_CUTS_H

#include "base/arena.h"
#include "plan/cost/curve.h"
#include "plan/grid.h"

typedef enum cut_style {
    CUT_WHOLE,
    CUT_REPLICA,
    CUT_COLUMNS,
    CUT_EQUAL_ROWS,
    CUT_EQUAL_WORK, /* one range of rows for each portion, however long */
    CUT_NESTED,     /* two ranges for each, from both ends inwards: equal work and rows */
} cut_style;

typedef struct cut {
    cut_style style;
    int portion_count; /* at most the table's rows, or its columns */
} cut;

/* Fills in a placement, reusing its memory. Each shard's `rank` is the number of its portion. */
sb_status cut_table(arena *memory, const sb_table *table, const work_curve *curve, cut how,
                    table_plan *placement);

/* Like cut_table, for portions with stated numbers of rows, which add up to the table's and may be
 * zero. Their work is as equal as those numbers allow. */
sb_status cut_by_quotas(arena *memory, const sb_table *table, const work_curve *curve,
                        const int64_t *quotas, int portion_count, table_plan *placement);

#endif
