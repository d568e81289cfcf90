/* The planner's entry points: from a caller's options to a request, and from that to a plan.
 *
 * cost/ predicts the time and memory of a plan. search/ chooses plans and report/ prints and reads
 * them. Both use cost/, and neither uses the other. */
#ifndef SB_PLAN_PLAN_H
#define SB_PLAN_PLAN_H

#include <shardbag/collection.h>

#include "plan/cost/prediction.h"

/* The cluster that the tables will be on, and what else uses its memory and time. */
typedef struct surroundings {
    cluster cluster;
    dense_load dense;
    const bool *is_attended;      /* for each table feature, or NULL if none is */
    double data_bytes;            /* rank 0's, which is assumed for every rank */
    const table_plan *placements; /* to use instead of planning, or NULL */
    bool will_be_loaded;          /* the tables need no starting weights */
    bool notes_changes;           /* each row remembers the step that last changed it */
    const profile *rates;         /* to use instead of the options' profile, or NULL */
} surroundings;

/* Local. Checks the options, reads the files that they name, and takes statistics from the hints.
 * The surroundings' arrays must outlive the request. */
sb_status request_init(arena *memory, const sb_collection_options *options,
                       const surroundings *around, plan_request *request);

/* Local. Takes the statistics from a sample instead, unless it is NULL or empty. */
sb_status request_measure(plan_request *request, const sb_batch *sample);

/* Local and deterministic. The request must outlive the plan. If the job does not fit, the error
 * says how much memory is missing and how many ranks would do. */
sb_status plan_create(arena *memory, const plan_request *request, plan *p);

#endif
