/* A request holds everything that a plan depends on. */
#ifndef SB_PLAN_COST_REQUEST_H
#define SB_PLAN_COST_REQUEST_H

#include "cluster/cluster.h"
#include "job/optimizer.h"
#include "kernel/dense_load.h"
#include "plan/cost/profile.h"
#include "plan/cost/statistics.h"
#include "plan/grid.h"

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
    const table_plan *given; /* a placement for each table to use instead of searching, or NULL */
} plan_request;

static inline step_shape request_step_shape(const plan_request *request)
{
    return (step_shape){request->batch_size, request->cluster.rank_count, request->dedup,
                        request->cluster.thread_count};
}

static inline double home_samples(const plan_request *request)
{
    return (double)divide_up(request->batch_size, request->cluster.rank_count);
}

/* A rank's threads share its own work evenly. */
static inline double on_threads(const plan_request *request, double ns)
{
    return ns / request->cluster.thread_count;
}

/* The bytes of `columns` of one row, with its optimizer state, key and change stamp. */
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

/* Whether a table's strips must exchange their sums of squares for an update. */
static inline bool shares_squares(const plan_request *request, int64_t table, int64_t strip_count)
{
    return strip_count > 1 &&
           table_optimizer_type(&request->tables.tables[table], &request->optimizer) ==
               SB_OPTIMIZER_ROWWISE_ADAGRAD;
}

#endif
