/* Reads a plan file, which someone may have edited. */
#ifndef SB_PLAN_REPORT_READ_H
#define SB_PLAN_REPORT_READ_H

#include "job/tables.h"
#include "plan/grid.h"

/* Gives a placement for each table. Refuses shards that do not cover it exactly, in a grid. */
sb_status plan_read(arena *memory, const char *path, const table_set *tables, int rank_count,
                    const table_plan **placements);

#endif
