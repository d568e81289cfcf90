/* Fills in what a test of the planner does not care about. */
#include "support/planning.h"

sb_status try_request(sb_table *tables, int64_t count, setting s, plan_request *request)
{
    for (int64_t i = 0; i < count; i++) {
        tables[i].struct_size = sizeof(sb_table);
        tables[i].dim = tables[i].dim ? tables[i].dim : 16;
        MUST(tables[i].name ? SB_OK : arena_print(&test_memory, &tables[i].name, "t%" PRId64, i));
    }
    surroundings around = {.cluster = {s.ranks, s.nodes ? s.nodes : 1, 1, .limiter = "the test",
                                       .cache_bytes = 4 << 20}};
    sb_optimizer optimizer = {sizeof optimizer, .type = s.optimizer};
    sb_collection_options options = {
        sizeof options, tables, count, &optimizer, .batch_size = s.batch_size, .plan = s.plan};
    MUST(cluster_fill_evenly(&test_memory, s.memory ? s.memory : AMPLE_BYTES, &around.cluster));
    return request_init(&test_memory, &options, &around, request);
}

plan_request *new_request(sb_table *tables, int64_t count, setting s)
{
    plan_request *request = NEW(plan_request, 1);
    MUST(try_request(tables, count, s, request));
    return request;
}

plan new_plan(const plan_request *request)
{
    plan p;
    MUST(plan_create(&test_memory, request, &p));
    return p;
}
