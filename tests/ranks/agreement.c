/* Ranks that were given different things all get an error that says what differs. */
#include "comm/agreement.h"

#include "embed/collection_private.h"
#include "plan/report/report.h"
#include "ranks/world.h"
#include "support/planning.h"

static const char *const KEY[] = {"t"};

/* Alone, a rank cannot differ from the others. */
static void assert_differs(sb_status status, const char *where_and_first, const char *last)
{
    const char *message = NULL;
    MUST(arena_print(&test_memory, &message, "the ranks have different %s, and rank %d has %s",
                     where_and_first, world->size - 1, last));
    if (world->size > 1) {
        ASSERT_REFUSED(status, message);
    } else {
        MUST(status);
    }
}

typedef struct description {
    sb_table tables[2];
    sb_optimizer optimizer;
    sb_collection_options options;
} description;

static description *new_description(void)
{
    description *d = NEW(description, 1);
    *d =
        (description){{{sizeof(sb_table), "t", 84, .dim = 4}, {sizeof(sb_table), "u", 9, .dim = 4}},
                      {sizeof(sb_optimizer), .lr = 0.1},
                      {sizeof(sb_collection_options), d->tables, 2, .optimizer = &d->optimizer}};
    return d;
}

static sb_status create(const description *d)
{
    sb_collection *c = NULL;
    sb_status status = sb_collection_create(world, &d->options, &c);
    CU_ASSERT_EQUAL(c == NULL, status != SB_OK);
    sb_collection_destroy(c);
    return status;
}

#define ASSERT_DIFFERS(change, where_and_first, last) \
    do { \
        description *d = new_description(); \
        if (is_last_rank()) { \
            change; \
        } \
        assert_differs(create(d), "tables or options: " where_and_first, last); \
    } while (0)

static void different_tables_or_options_are_named(void)
{
    ASSERT_DIFFERS(d->tables[1].rows = 10, "tables: \"u\": rows: rank 0 has 9", "10");
    ASSERT_DIFFERS(d->tables[1].name = "v", "tables: item 1: name: rank 0 has \"u\"", "\"v\"");
    ASSERT_DIFFERS((d->tables[1].ranks = NEW(int64_t, 1), d->tables[1].rank_count = 1),
                   "tables: \"u\": ranks: rank 0 has nothing", "[0]");
    ASSERT_DIFFERS((d->tables[1].features = KEY, d->tables[1].feature_count = 1),
                   "tables: \"u\": features: rank 0 has [\"u\"]", "[\"t\"]");
    ASSERT_DIFFERS(d->tables[0].pooling = SB_POOLING_MEAN,
                   "tables: \"t\": pooling: rank 0 has \"sum\"", "\"mean\"");
    ASSERT_DIFFERS(d->tables[0].sharding = SB_SHARDING_ROW_WISE,
                   "tables: \"t\": sharding: rank 0 has \"auto\"", "\"row_wise\"");
    ASSERT_DIFFERS(d->optimizer.lr = 0.10000000000000002, "optimizer: sparse: lr: rank 0 has 0.1",
                   "0.10000000000000002");
    ASSERT_DIFFERS(d->options.seed = UINT64_MAX, "seed: rank 0 has \"0\"",
                   "\"18446744073709551615\"");
    ASSERT_DIFFERS(d->options.dedup = SB_DEDUP_OFF, "dedup: rank 0 has \"auto\"", "\"off\"");
}

static void different_plans_are_named(void)
{
    sb_table tables[] = {{.rows = 9}, {.name = "u", .rows = 9, .sharding = SB_SHARDING_ROW_WISE}};
    plan p = new_plan(new_request(tables, 2, (setting){.ranks = 3}));
    p.placements[1].shards[1].rows.end += is_last_rank();
    sb_status status = comm_require_same(world, "plans", plan_outline(&p));
    if (world->size > 1) {
        ASSERT_REFUSED(status, "different plans: u: rank 0 has \"row_wise, 3 shards");
    } else {
        MUST(status);
    }
}

/* Only rank 0 keeps the words of a vocabulary. The search weighs how full a rank is, so that a few
 * bytes can decide between plans that are nearly as good. */
static void all_ranks_plan_for_the_data_of_the_first(void)
{
    enum { RANK_BYTES = 1 << 30, WORDS_BYTES = 777 };
    surroundings around = {.cluster = {.rank_count = world->size, 1, 1, .cache_bytes = 1 << 20},
                           .data_bytes = world->rank == 0 ? WORDS_BYTES : 0};
    sb_collection *c = NULL;
    MUST(cluster_fill_evenly(&test_memory, RANK_BYTES, &around.cluster));
    MUST(collection_create(&test_memory, world, &new_description()->options, &around, &c));
    CU_ASSERT_EQUAL(c->request.data_bytes, WORDS_BYTES);
}

static void different_timeouts_are_named(void)
{
    sb_context_options options = {sizeof options, .timeout_s = is_last_rank() ? 60 : 0};
    sb_context *context = NULL;
    assert_differs(new_context(&options, &context), "options: timeout_s: rank 0 has 1800.0",
                   "60.0");
    sb_context_destroy(context);
}

static void different_calls_are_named_and_the_next_step_works(void)
{
    sb_context *context = NULL;
    MUST(new_context(NULL, &context));
    sb_optimizer still = {0};
    sb_collection *c = new_collection(context, new_description()->tables, 1, still, SB_DEDUP_AUTO);
    sb_collection *twin =
        new_collection(context, new_description()->tables, 1, still, SB_DEDUP_AUTO);
    sb_batch *batch = batch_of(one_id_bags(KEY, 1, (int64_t[]){0}, 1));
    sb_matrix m = new_matrix(1, 4);
    const char *first = "collective calls: rank 0 has \"sb_collection_forward on collection 1\"";

    assert_differs(sb_collection_forward(is_last_rank() ? twin : c, batch, m), first,
                   "\"sb_collection_forward on collection 2\"");
    assert_differs((is_last_rank() ? sb_collection_evaluate : sb_collection_forward)(c, batch, m),
                   first, "\"sb_collection_evaluate on collection 1\"");
    MUST(sb_collection_forward(c, batch, m));
    assert_differs(is_last_rank() ? sb_collection_backward(c, m)
                                  : sb_collection_forward(c, batch, m),
                   first, "\"sb_collection_backward on collection 1\"");
    MUST(sb_collection_forward(c, batch, m));
    MUST(sb_collection_backward(c, m));
    arena_release(&test_memory);
    sb_context_destroy(context);
}

const CU_TestInfo AGREEMENT_TESTS[] = {
    TEST(different_tables_or_options_are_named),
    TEST(different_plans_are_named),
    TEST(all_ranks_plan_for_the_data_of_the_first),
    TEST(different_timeouts_are_named),
    TEST(different_calls_are_named_and_the_next_step_works),
    CU_TEST_INFO_NULL,
};
