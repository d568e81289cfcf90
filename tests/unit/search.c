/* The search against trying every plan. */
#include <stdio.h>

#include "plan/search/arrange.h"
#include "support/planning.h"

enum { PROBLEMS = 60, MAX_TABLES = 5, MOST_RANKS = 4, MAX_WAYS = 32 };

/* What one way of placing a table puts on each rank. */
typedef struct way {
    double ns[MOST_RANKS];
    double bytes[MOST_RANKS];
    bool is_replica;
} way;

typedef struct problem {
    const plan_request *request;
    way ways[MAX_TABLES][MAX_WAYS];
    int way_counts[MAX_TABLES];
} problem;

static void add_way(problem *p, int64_t table, const table_plan *placement)
{
    load common = {0};
    load own[MOST_RANKS] = {0};
    way *added = &p->ways[table][p->way_counts[table]++];
    cost_of_table(p->request, table, placement, &common, own);
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        added->ns[rank] = load_ns(&common) + load_ns(&own[rank]);
        added->bytes[rank] = load_bytes(&common) + load_bytes(&own[rank]);
    }
    added->is_replica = placement->sharding == SB_SHARDING_DATA_PARALLEL;
}

/* Replicated, or cut evenly over any set of ranks: by rows, or by whole cache lines of columns. */
static void list_ways(problem *p, int64_t index)
{
    const sb_table *table = &p->request->tables.tables[index];
    range rows = {0, table->rows};
    range columns = {0, table->dim};
    add_way(p, index,
            &(table_plan){SB_SHARDING_DATA_PARALLEL, &(shard){EVERY_RANK, rows, columns}, 1,
                          .block_count = 1});
    for (unsigned set = 1; set < 1U << p->request->cluster.rank_count; set++) {
        int count = __builtin_popcount(set);
        shard blocks[MOST_RANKS];
        shard strips[MOST_RANKS];
        for (int rank = 0, i = 0; rank < MOST_RANKS; rank++) {
            if (set >> rank & 1) {
                range lines = range_share(table->dim / LINE_FLOATS, i, count);
                blocks[i] = (shard){rank, range_share(table->rows, i, count), columns};
                strips[i++] =
                    (shard){rank, rows, {lines.begin * LINE_FLOATS, lines.end * LINE_FLOATS}};
            }
        }
        add_way(p, index, &(table_plan){SB_SHARDING_ROW_WISE, blocks, 1, .block_count = count});
        if (count > 1 && count <= table->dim / LINE_FLOATS &&
            !shares_squares(p->request, index, count)) {
            add_way(p, index,
                    &(table_plan){SB_SHARDING_COLUMN_WISE, strips, count, .block_count = 1});
        }
    }
}

/* Lowers `*best` to the least time of the slowest rank, given the tables before `table`. */
static void try_all(const problem *p, int64_t table, way sum, double *best)
{
    const plan_request *request = p->request;
    load fixed[] = {cost_of_step(request, false), cost_of_replica_sum(request)};
    double slowest = 0;
    for (int rank = 0; rank < request->cluster.rank_count; rank++) {
        slowest =
            fmax(slowest,
                 sum.bytes[rank] > (double)request->cluster.memory[rank] ? INFINITY : sum.ns[rank]);
    }
    slowest += load_ns(&fixed[0]) + sum.is_replica * load_ns(&fixed[1]);
    if (table == request->tables.count || slowest >= *best) {
        *best = fmin(*best, slowest);
        return;
    }
    for (const way *w = p->ways[table]; w < p->ways[table] + p->way_counts[table]; w++) {
        way more = {.is_replica = sum.is_replica || w->is_replica};
        for (int rank = 0; rank < MOST_RANKS; rank++) {
            more.ns[rank] = sum.ns[rank] + w->ns[rank];
            more.bytes[rank] = sum.bytes[rank] + w->bytes[rank];
        }
        try_all(p, table + 1, more, best);
    }
}

static const plan_request *random_request(uint64_t seed)
{
    dice d = {.seed = seed};
    setting s = {.ranks = 2 + (int)roll(&d, MOST_RANKS - 1)};
    int64_t count = 2 + roll(&d, s.ranks == MOST_RANKS ? MAX_TABLES - 2 : MAX_TABLES - 1);
    sb_table *tables = NEW(sb_table, count);
    int64_t bytes = 0;
    for (int64_t t = 0; t < count; t++) {
        tables[t].rows = INT64_C(10) << roll(&d, 20);
        tables[t].dim = LINE_FLOATS << roll(&d, 4);
        tables[t].bag_size = (double)(1 << roll(&d, 6));
        bytes += tables[t].rows * (tables[t].dim + 1) * 4;
    }
    s.nodes = 1 + (int)roll(&d, 2);
    s.batch_size = 256 << roll(&d, 6);
    s.optimizer = roll(&d, 2) ? SB_OPTIMIZER_ROWWISE_ADAGRAD : SB_OPTIMIZER_SGD;
    s.memory = roll(&d, 2) ? AMPLE_BYTES : bytes / s.ranks * 3 / 2 + (64 << 20);
    return new_request(tables, count, s);
}

static double greedy_ns(const plan_request *request)
{
    table_plan *placements = NULL;
    MUST(arrange_tables(&test_memory, request, EFFORT_GREEDY, &placements));
    plan p = {request, .placements = placements};
    MUST(plan_predict(&test_memory, &p));
    return load_ns(plan_slowest_rank(&p));
}

static void the_search_improves_on_the_greedy_plan_and_ends_within_5_percent_of_the_best_plan(void)
{
    double worst = 0;
    double worst_greedy = 0;
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        problem *p = NEW(problem, 1);
        p->request = random_request(seed);
        for (int64_t t = 0; t < p->request->tables.count; t++) {
            list_ways(p, t);
        }
        double best = INFINITY;
        try_all(p, 0, (way){0}, &best);
        plan found = new_plan(p->request);
        CU_ASSERT(isfinite(best));
        worst = fmax(worst, load_ns(plan_slowest_rank(&found)) / best);
        worst_greedy = fmax(worst_greedy, greedy_ns(p->request) / best);
        arena_release(&test_memory);
    }
    printf("at worst %.3f times the best, from %.3f ", worst, worst_greedy);
    CU_ASSERT(worst <= 1.05 && worst < worst_greedy);
}

const CU_TestInfo SEARCH_TESTS[] = {
    TEST(the_search_improves_on_the_greedy_plan_and_ends_within_5_percent_of_the_best_plan),
    CU_TEST_INFO_NULL,
};
