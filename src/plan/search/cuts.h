/* The ways to cut a table into pieces, of which each goes to a rank. */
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
    CUT_EQUAL_WORK, /* one range for each piece, however long */
    CUT_NESTED,     /* two ranges for each, from both ends inwards: equal work and equal rows */
} cut_style;

typedef struct cut {
    cut_style style;
    int piece_count; /* at most the table's rows, or its columns */
} cut;

/* A shard's rank is the number of its piece. The placement's memory is reused. */
sb_status cut_table(arena *memory, const sb_table *table, const work_curve *curve, cut how,
                    table_plan *placement);

/* The same for pieces of stated numbers of rows, which add up to the table's and may be zero. They
 * get as equal work as those numbers allow. */
sb_status cut_by_quotas(arena *memory, const sb_table *table, const work_curve *curve,
                        const int64_t *quotas, int piece_count, table_plan *placement);

#endif
