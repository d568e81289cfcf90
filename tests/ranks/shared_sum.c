/* Shared sums and their gathers, on made-up nodes. */
#include "comm/shared_sum.h"

#include "base/bf16.h"
#include "ranks/networks.h"

enum { FLOATS = 700 };

/* The ranks' terms are whole numbers, so they have one sum in any order. Few of them fit bf16. */
static float term_of(int rank, int64_t i)
{
    return (float)(1001 * (int64_t)(rank + 1) + 3 * i);
}

static float *terms_of_rank(void)
{
    float *terms = NEW(float, FLOATS);
    for (int64_t i = 0; i < FLOATS; i++) {
        terms[i] = term_of(world->rank, i);
    }
    return terms;
}

static shared_sum *new_sum(sb_context *context, const int64_t *bounds, sb_dtype wire)
{
    shared_sum *s = NEW(shared_sum, 1);
    team threads = {.size = 2, .grain = 50};
    MUST(shared_sum_init(&test_memory, context, (sum_request){bounds, wire, threads}, s));
    return s;
}

static const int64_t *even_bounds(void)
{
    int64_t *bounds = NEW(int64_t, world->size + 1);
    for (int i = 0; i < world->size; i++) {
        bounds[i + 1] = range_share(FLOATS, i, world->size).end;
    }
    return bounds;
}

static void sum_and_gather(shared_sum *s, float *values)
{
    MUST(shared_sum_begin(s, values));
    MUST(shared_sum_end(s, values));
    MUST(shared_gather_begin(s, values));
    MUST(shared_gather_end(s, values));
}

/* A third of the shares are empty. */
static void every_rank_gets_the_sums_of_the_range_and_the_rest_stays(void)
{
    dice d = {.seed = 1};
    for (int round = 0; world->size > 1 && round < 3 * NODE_LAYOUT_COUNT; round++) {
        int64_t *bounds = NEW(int64_t, world->size + 1);
        for (int i = 0; i <= world->size; i++) {
            bounds[i] =
                (i ? bounds[i - 1] : 0) + (roll(&d, 3) ? roll(&d, FLOATS / (world->size + 1)) : 0);
        }
        float *values = terms_of_rank();
        sum_and_gather(new_sum(context_on_nodes(NEW(spy, 1), round), bounds, SB_FP32), values);
        int64_t wrong = 0;
        for (int64_t i = 0; i < FLOATS; i++) {
            bool is_summed = i >= bounds[0] && i < bounds[world->size];
            float expected = 0;
            for (int rank = 0; rank < world->size; rank++) {
                expected += is_summed || rank == world->rank ? term_of(rank, i) : 0;
            }
            wrong += values[i] != expected;
        }
        CU_ASSERT_EQUAL(wrong, 0);
    }
}

/* The sum of a node's terms; or if there is one node, the term of a rank. */
static float last_level_term(const node_map *nodes, int sender, int64_t i)
{
    float sum = 0;
    for (int rank = 0; rank < world->size; rank++) {
        sum += (nodes->count > 1 ? nodes->node_of[rank] : rank) == sender ? term_of(rank, i) : 0;
    }
    return sum;
}

static void bf16_rounds_only_the_terms_that_the_last_level_sends(void)
{
    for (int layout = 0; world->size > 1 && layout < NODE_LAYOUT_COUNT; layout++) {
        sb_context *context = context_on_nodes(NEW(spy, 1), layout);
        const node_map *nodes = &context->nodes;
        shared_sum *s = new_sum(context, even_bounds(), SB_BF16);
        float *values = terms_of_rank();
        sum_and_gather(s, values);
        int self = nodes->count > 1 ? nodes->node_of[world->rank] : world->rank;
        int64_t wrong = 0;
        for (int64_t i = shared_sum_share(s).begin; i < shared_sum_share(s).end; i++) {
            float expected = 0;
            for (int sender = 0; sender < world->size; sender++) {
                float term = last_level_term(nodes, sender, i);
                expected += sender == self ? term : bf16_widen(bf16_nearest(term));
            }
            wrong += values[i] != expected;
        }
        CU_ASSERT_EQUAL(wrong, 0);
        CU_ASSERT(is_same_on_all_ranks(values, FLOATS));
    }
}

/* In each direction, every float goes once between the node of its share and each other node. */
static void a_float_crosses_between_two_nodes_once(void)
{
    for (int layout = 0; world->size > 1 && layout < NODE_LAYOUT_COUNT; layout++) {
        spy *watcher = NEW(spy, 1);
        sb_context *context = context_on_nodes(watcher, layout);
        shared_sum *s = new_sum(context, even_bounds(), SB_FP32);
        watcher->nodes = &context->nodes;
        watcher->sent_words = watcher->words_between_nodes = 0;
        sum_and_gather(s, terms_of_rank());
        MUST(comm_reduce_ints(world, COMM_SUM, &watcher->sent_words, 1));
        MUST(comm_reduce_ints(world, COMM_SUM, &watcher->words_between_nodes, 1));
        int64_t within_nodes = (int64_t)FLOATS * (world->size - context->nodes.count);
        int64_t between_nodes = (int64_t)FLOATS * (context->nodes.count - 1);
        CU_ASSERT_EQUAL(watcher->sent_words, 2 * (within_nodes + between_nodes));
        CU_ASSERT_EQUAL(watcher->words_between_nodes, 2 * between_nodes);
    }
}

const CU_TestInfo SHARED_SUM_TESTS[] = {
    TEST(every_rank_gets_the_sums_of_the_range_and_the_rest_stays),
    TEST(bf16_rounds_only_the_terms_that_the_last_level_sends),
    TEST(a_float_crosses_between_two_nodes_once),
    CU_TEST_INFO_NULL,
};
