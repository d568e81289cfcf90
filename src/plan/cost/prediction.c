/* Sums the costs of a plan's tables into a load for each rank. */
#include "plan/cost/prediction.h"

/* Adds each table's load to its owners', and the rest to `common`. */
static sb_status add_tables(const plan *p, load *common)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = p->request;
    double *node_shares = NULL;
    load replica_sum = {0};
    load square_exchange = {0};
    SB_TRY(RESERVE(&scratch, node_shares, request->cluster.node_count));
    for (int64_t t = 0; t < request->tables.count; t++) {
        const table_plan *placement = &p->placements[t];
        if (p->is_relayed) {
            cost_of_relayed_table(request, t, placement, node_shares, common, p->ranks);
        } else {
            cost_of_table(request, t, placement, common, p->ranks);
        }
        if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
            replica_sum = cost_of_replica_sum(request);
        } else if (shares_squares(request, t, placement->strip_count)) {
            square_exchange = cost_of_square_exchange(request);
        }
    }
    load_add(common, &replica_sum);
    load_add(common, &square_exchange);
    return SB_OK;
}

/* The time that its node's traffic takes from a rank. Every rank waits for the relays, and for the
 * gradients to cross. But in one level an owner with few vectors is done sending them early. */
static double borne_ns(const plan *p, double own_ns, double mean_ns)
{
    return p->is_relayed ? mean_ns : (fmin(own_ns, mean_ns) + mean_ns) / 2;
}

/* Shares out what the ranks of each node cost that node. */
static sb_status share_within_nodes(const plan *p)
{
    SCOPED_ARENA(scratch);
    const cluster *c = &p->request->cluster;
    load *ranks = p->ranks;
    node_load *sums = NULL;
    int *sizes = NULL;
    SB_TRY(RESERVE(&scratch, sums, c->node_count));
    SB_TRY(RESERVE(&scratch, sizes, c->node_count));
    for (int rank = 0; rank < c->rank_count; rank++) {
        sums[c->nodes[rank]].ns += ranks[rank].of_node.ns;
        sums[c->nodes[rank]].bytes += ranks[rank].of_node.bytes;
        sizes[c->nodes[rank]]++;
    }
    for (int rank = 0; rank < c->rank_count; rank++) {
        int number = c->nodes[rank];
        ranks[rank].ns[TIME_EXCHANGE] +=
            borne_ns(p, ranks[rank].of_node.ns, sums[number].ns / sizes[number]);
        ranks[rank].bytes[USE_BUFFERS] += sums[number].bytes / sizes[number];
        ranks[rank].of_node = (node_load){0};
    }
    return SB_OK;
}

sb_status plan_predict(arena *memory, plan *p)
{
    const cluster *c = &p->request->cluster;
    load common = cost_of_step(p->request, p->is_relayed);
    SB_TRY(RESERVE(memory, p->ranks, c->rank_count));
    memset(p->ranks, 0, (size_t)c->rank_count * sizeof *p->ranks);
    SB_TRY(add_tables(p, &common));
    for (int rank = 0; rank < c->rank_count; rank++) {
        load_add(&p->ranks[rank], &common);
    }
    return share_within_nodes(p);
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
