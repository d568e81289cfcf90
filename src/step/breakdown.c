/* Adds activities up to phases, and ranks up to means and maxima. */
#include "step/breakdown.h"

enum { PHASE_COUNT = SB_PHASE_WAITING + 1 };

static const char *const PHASE_NAMES[PHASE_COUNT] = {
    [SB_PHASE_READ] = "read",
    [SB_PHASE_DEDUPLICATE] = "deduplicate",
    [SB_PHASE_INPUT_DIST] = "input_dist",
    [SB_PHASE_POOL] = "pool",
    [SB_PHASE_OUTPUT_DIST] = "output_dist",
    [SB_PHASE_DENSE] = "dense",
    [SB_PHASE_UPDATE] = "update",
    [SB_PHASE_WAITING] = "waiting",
};

static const sb_phase_id PHASES[ACTIVITY_COUNT] = {
    [DOING_READ] = SB_PHASE_READ,
    [DOING_VALIDATE] = SB_PHASE_READ,
    [DOING_DEDUP] = SB_PHASE_DEDUPLICATE,
    [DOING_BUCKET] = SB_PHASE_INPUT_DIST,
    [DOING_INPUT_DIST] = SB_PHASE_INPUT_DIST,
    [DOING_POOL] = SB_PHASE_POOL,
    [DOING_OUTPUT_DIST] = SB_PHASE_OUTPUT_DIST,
    [DOING_EXPAND] = SB_PHASE_OUTPUT_DIST,
    [DOING_DENSE] = SB_PHASE_DENSE,
    [DOING_DENSE_SUM] = SB_PHASE_DENSE,
    [DOING_REDUCE] = SB_PHASE_OUTPUT_DIST,
    [DOING_GRAD_DIST] = SB_PHASE_OUTPUT_DIST,
    [DOING_UPDATE] = SB_PHASE_UPDATE,
    [DOING_SQUARE_DIST] = SB_PHASE_UPDATE,
    [DOING_REPLICA_SUM] = SB_PHASE_UPDATE,
    [DOING_WAIT] = SB_PHASE_WAITING,
};

/* One step on one rank, or on all. It is reduced as an array. */
typedef struct figures {
    double ms[PHASE_COUNT];
    double bytes[PHASE_COUNT];
    double busy_ms;
} figures;

static sb_status over_ranks(sb_context *context, comm_operation operation, figures *f)
{
    return comm_reduce_doubles(context, operation, (double *)f, sizeof *f / sizeof(double));
}

sb_status breakdown_of(const sb_collection *tables, const meter_totals *spent, int64_t step_count,
                       sb_breakdown *b)
{
    sb_context *context = collection_context(tables);
    figures sum = {.busy_ms = 0};
    for (activity a = DOING_READ; a < ACTIVITY_COUNT; a++) {
        double ms = spent->seconds[a] * 1e3 / (double)step_count;
        sum.ms[PHASES[a]] += ms;
        sum.bytes[PHASES[a]] += spent->bytes[a] / (double)step_count;
        sum.busy_ms += a == DOING_WAIT ? 0 : ms;
    }
    figures most = sum;
    SB_TRY(over_ranks(context, COMM_SUM, &sum));
    SB_TRY(over_ranks(context, COMM_MAX, &most));

    *b = (sb_breakdown){.phase_count = PHASE_COUNT,
                        .imbalance =
                            sum.busy_ms > 0 ? most.busy_ms * context->size / sum.busy_ms : 1,
                        .threads = collection_team(tables).size};
    for (int i = 0; i < PHASE_COUNT; i++) {
        b->phases[i] = (sb_phase){.name = PHASE_NAMES[i],
                                  .ms = sum.ms[i] / context->size,
                                  .slowest_ms = most.ms[i],
                                  .bytes = round(sum.bytes[i])};
        b->step_ms += b->phases[i].ms;
        b->bytes += b->phases[i].bytes;
    }
    return SB_OK;
}
