/* What a lookup gives besides pooled vectors. */
#include "ranks/world.h"

static void the_width_is_that_of_the_features(void)
{
    sb_table table = {sizeof table, "t", 40, .dim = 4};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    CU_ASSERT_EQUAL(sb_collection_width(c), 4);
}

const CU_TestInfo LOOKUP_FORM_TESTS[] = {
    TEST(the_width_is_that_of_the_features),
    CU_TEST_INFO_NULL,
};
