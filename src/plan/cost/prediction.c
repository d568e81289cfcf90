/* Sums the costs of a plan's tables into a load for each rank. */
#include "plan/cost/prediction.h"

sb_status plan_predict(arena *memory, plan *p)
{
    const plan_request *request = p->request;
    load common = cost_of_step(request);
    load replica_sum = {0};
    load square_exchange = {0};
    SB_TRY(RESERVE(memory, p->ranks, request->cluster.rank_count));
    memset(p->ranks, 0, (size_t)request->cluster.rank_count * sizeof *p->ranks);
    for (int64_t t = 0; t < request->tables.count; t++) {
        const table_plan *placement = &p->placements[t];
        cost_of_table(request, t, placement, &common, p->ranks);
        if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
            replica_sum = cost_of_replica_sum(request);
        } else if (shares_squares(request, t, placement->strip_count)) {
            square_exchange = cost_of_square_exchange(request);
        }
    }
    load_add(&common, &replica_sum);
    load_add(&common, &square_exchange);
    for (int rank = 0; rank < request->cluster.rank_count; rank++) {
        load_add(&p->ranks[rank], &common);
    }
    return SB_OK;
}

double plan_missing_bytes(const plan *p)
{
    const cluster *c = &p->request->cluster;
    double missing = 0;
    for (int rank = 0; rank < c->rank_count; rank++) {
        missing += fmax(load_bytes(&p->ranks[rank]) - (double)c->memory[rank], 0);
    }
    return missing;
}

const load *plan_slowest_rank(const plan *p)
{
    const load *slowest = p->ranks;
    for (int rank = 1; rank < p->request->cluster.rank_count; rank++) {
        slowest = load_ns(&p->ranks[rank]) > load_ns(slowest) ? &p->ranks[rank] : slowest;
    }
    return slowest;
}
