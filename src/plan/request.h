/* All that a plan depends on. */
#ifndef SB_PLAN_REQUEST_H
#define SB_PLAN_REQUEST_H

#include <shardbag/collection.h>

#include "cluster/cluster.h"
#include "job/optimizer.h"
#include "plan/cost/profile.h"
#include "plan/cost/statistics.h"
#include "plan/grid.h"

/* What reads the tables' output on every rank. Zero is nothing. */
typedef struct dense_load {
    double weights;
    double bytes;           /* of those, with their optimizer state and summed gradients */
    double input_floats;    /* for each sample of the batch, with their gradients */
    double block_samples;   /* that a thread works on at once */
    double sample_floats;   /* between the layers, for each of those */
    double sample_products; /* the multiplications of a sample's dot interaction */
} dense_load;

/* Where the tables will live, and what lives beside them. */
typedef struct surroundings {
    cluster cluster;
    dense_load dense;
    double data_bytes;            /* of rank 0, which stands for every rank */
    const table_plan *placements; /* to use instead of planning, or NULL */
    bool will_be_loaded;          /* the tables need no starting weights */
    bool notes_changes;           /* each row remembers the step that last changed it */
} surroundings;

typedef struct plan_request {
    table_set tables;
    sb_optimizer optimizer;
    sb_dedup dedup;
    sb_dtype wire_dtype;
    int64_t batch_size; /* over all ranks */
    statistics statistics;
    profile profile;
    cluster cluster;
    dense_load dense;
    double data_bytes;
    bool notes_changes;
    const table_plan *given; /* for each table, or NULL */
} plan_request;

/* Local. Checks the options, reads the files that they name, and takes statistics from the hints.
 * The surroundings' arrays must outlive the request. */
sb_status request_init(arena *memory, const sb_collection_options *options,
                       const surroundings *around, plan_request *request);

/* Local. Takes the statistics from a sample instead, unless it is NULL or empty. */
sb_status request_measure(plan_request *request, const sb_batch *sample);

/* With their optimizer state, their keys and their steps. */
static inline double table_row_bytes(const plan_request *request, const sb_table *table,
                                     int64_t columns)
{
    sb_optimizer_type type = table_optimizer_type(table, &request->optimizer);
    return (double)(optimizer_row_bytes(type, table->dtype, columns) +
                    (request->notes_changes ? WORD_BYTES : 0) +
                    (table->keyed ? KEY_MAP_ROW_BYTES : 0) +
                    (table_counts_ids(table) ? KEY_MAP_ROW_BYTES + WORD_BYTES : 0));
}

static inline double table_bytes(const plan_request *request, int64_t index)
{
    const sb_table *table = &request->tables.tables[index];
    return (double)table->rows * table_row_bytes(request, table, table->dim);
}

/* Whether the strips of a table need each other for an update. */
static inline bool shares_squares(const plan_request *request, int64_t table, int64_t strip_count)
{
    return strip_count > 1 &&
           table_optimizer_type(&request->tables.tables[table], &request->optimizer) ==
               SB_OPTIMIZER_ROWWISE_ADAGRAD;
}

#endif
