/* A collection's state, as arrays and in checkpoints. */
#include "ranks/world.h"

static void a_new_collection_has_had_no_step(void)
{
    sb_table table = {sizeof table, "t", 40, .dim = 4};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    CU_ASSERT_EQUAL(sb_collection_steps(c), 0);
}

const CU_TestInfo STATE_TESTS[] = {
    TEST(a_new_collection_has_had_no_step),
    CU_TEST_INFO_NULL,
};
