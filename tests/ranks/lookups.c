/* Several lookups in one step. */
#include "ranks/world.h"

static void a_backward_needs_a_forward(void)
{
    sb_table table = {sizeof table, "t", 40, .dim = 4};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    ASSERT_REFUSED(sb_collection_backward(c, new_matrix(0, 4)), "forward");
}

const CU_TestInfo LOOKUP_TESTS[] = {
    TEST(a_backward_needs_a_forward),
    CU_TEST_INFO_NULL,
};
