/* Builds a cluster from the facts that its ranks report, node by node. */
#include "cluster/cluster.h"

#include <stdlib.h>

#include "base/team.h"
#include "cluster/binding.h"

static sb_status reserve_ranks(arena *memory, cluster *c)
{
    c->nodes = NULL;
    c->memory = NULL;
    SB_TRY(RESERVE(memory, c->nodes, c->rank_count));
    return RESERVE(memory, c->memory, c->rank_count);
}

static int64_t count_sharers(node_ranks node, const memory_limit *limit)
{
    if (limit->kind == LIMIT_PROCESS) {
        return 1;
    }
    int64_t count = 0;
    for (int i = 0; i < node.count; i++) {
        const memory_limits *limits = &node.ranks[i]->limits;
        for (int j = 0; j < limits->count; j++) {
            count += limits->items[j].kind == limit->kind && limits->items[j].group == limit->group;
        }
    }
    return count;
}

static int64_t rank_memory(node_ranks node, const memory_limits *limits, limit_kind *tightest)
{
    int64_t least = INT64_MAX;
    for (const memory_limit *l = limits->items; l < limits->items + limits->count; l++) {
        int64_t bytes = usable_bytes(l->bytes, max64(count_sharers(node, l), 1));
        *tightest = bytes < least ? l->kind : *tightest;
        least = min64(least, bytes);
    }
    return least;
}

static void add_node(cluster *c, const rank_facts *facts, node_ranks node, int64_t *least)
{
    for (int i = 0; i < node.count; i++) {
        int64_t rank = node.ranks[i] - facts;
        limit_kind tightest = LIMIT_NODE;
        c->nodes[rank] = c->node_count;
        c->memory[rank] = rank_memory(node, &facts[rank].limits, &tightest);
        c->cache_bytes = min64(c->cache_bytes, facts[rank].cache_per_core);
        c->limiter = c->memory[rank] < *least ? LIMIT_NAMES[tightest] : c->limiter;
        *least = min64(*least, c->memory[rank]);
    }
    c->largest_node = (int)max64(c->largest_node, node.count);
    c->node_count++;
}

static int compare_places(const void *first, const void *second)
{
    const rank_facts *a = *(const rank_facts *const *)first;
    const rank_facts *b = *(const rank_facts *const *)second;
    return a->node != b->node ? a->node - b->node : (a > b) - (a < b);
}

sb_status cluster_from_facts(arena *memory, const rank_facts *facts, int rank_count, cluster *c)
{
    SCOPED_ARENA(scratch);
    const rank_facts **by_node = NULL;
    *c = (cluster){.rank_count = rank_count, .thread_count = MAX_THREADS, .cache_bytes = INT64_MAX};
    SB_TRY(reserve_ranks(memory, c));
    SB_TRY(RESERVE(&scratch, by_node, rank_count));
    for (int rank = 0; rank < rank_count; rank++) {
        by_node[rank] = &facts[rank];
    }
    qsort(by_node, (size_t)rank_count, sizeof(const rank_facts *), compare_places);

    int64_t least = INT64_MAX;
    node_ranks *nodes = NULL;
    SB_TRY(RESERVE(&scratch, nodes, rank_count));
    for (int first = 0, end = 0; first < rank_count; first = end) {
        while (end < rank_count && by_node[end]->node == by_node[first]->node) {
            end++;
        }
        node_ranks node = {by_node + first, end - first, c->node_count};
        nodes[c->node_count] = node;
        add_node(c, facts, node, &least);
        c->thread_count = (int)min64(c->thread_count, binding_threads(node));
    }
    /* Nodes are usually launched alike, so only the first with a fault gets a warning. */
    for (int i = 0; i < c->node_count && c->warnings.count == 0; i++) {
        SB_TRY(binding_check(memory, nodes[i], c->thread_count, &c->warnings));
    }
    return SB_OK;
}

sb_status cluster_fill_evenly(arena *memory, int64_t rank_bytes, cluster *c)
{
    SB_TRY(reserve_ranks(memory, c));
    c->largest_node = (int)divide_up(c->rank_count, c->node_count);
    for (int node = 0; node < c->node_count; node++) {
        range ranks = range_share(c->rank_count, node, c->node_count);
        for (int64_t rank = ranks.begin; rank < ranks.end; rank++) {
            c->nodes[rank] = node;
            c->memory[rank] = rank_bytes;
        }
    }
    return SB_OK;
}

int64_t cluster_least_memory(const cluster *c)
{
    int64_t least = INT64_MAX;
    for (int rank = 0; rank < c->rank_count; rank++) {
        least = min64(least, c->memory[rank]);
    }
    return least;
}
