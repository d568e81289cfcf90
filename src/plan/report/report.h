/* Plans as text for people, as files for scripts, and as digests for ranks to compare. */
#ifndef SB_PLAN_REPORT_REPORT_H
#define SB_PLAN_REPORT_REPORT_H

#include "plan/cost/prediction.h"

/* Where each table goes and why, and bars of each rank's memory and time. */
sb_status plan_explain(arena *memory, const plan *p, span *text);

/* The contents of plan.json. */
sb_status plan_to_json(arena *memory, const plan *p, span *text);

/* Reads a plan file, which someone may have edited, into a placement for each table. Refuses shards
 * that do not cover it exactly, in a grid. */
sb_status plan_read(arena *memory, const char *path, const table_set *tables, int rank_count,
                    const table_plan **placements);

/* A short digest of each table's placement, by which ranks check that their plans agree. The caller
 * owns the reference. */
json_t *plan_outline(const plan *p);

#endif
