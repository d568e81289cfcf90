/* What a table costs the rank that holds it. */
#ifndef SB_PLAN_COST_H
#define SB_PLAN_COST_H

#include <shardbag/table.h>

/* Estimated nanoseconds that each of `pieces` equal row ranges takes for one sample. */
double table_cost(const sb_table *table, int64_t pieces);

#endif
