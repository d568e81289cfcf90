/* The course's tables and batches. */
#include "ranks/course.h"

#include "cluster/topology.h"
#include "embed/collection_private.h"
#include "support/random_batch.h"

static const char *const FEATURES[] = {"a", "b", "c"};
static const sb_table TABLES[] = {
    {sizeof(sb_table), "whole", 300, 16, FEATURES, 2, .sharding = SB_SHARDING_TABLE_WISE},
    {sizeof(sb_table), "rows", 5000, 20, FEATURES + 1, 2, .sharding = SB_SHARDING_ROW_WISE},
    {sizeof(sb_table), "columns", 40, 48, FEATURES, 1, .sharding = SB_SHARDING_COLUMN_WISE},
    {sizeof(sb_table), "copies", 9, 3, FEATURES + 2, 1, .sharding = SB_SHARDING_DATA_PARALLEL},
};

sb_collection *course_tables(sb_dtype dtype, sb_dtype wire_dtype)
{
    sb_table tables[COUNT_OF(TABLES)];
    for (int t = 0; t < COUNT_OF(TABLES); t++) {
        tables[t] = TABLES[t];
        tables[t].dtype = dtype;
        tables[t].init_scale = 0.5;
    }
    sb_optimizer optimizer = {sizeof optimizer, SB_OPTIMIZER_ROWWISE_ADAGRAD, 0.05, 0.01,
                              .weight_decay = 0.05};
    return new_collection_of(world, (sb_collection_options){0, tables, COUNT_OF(tables), &optimizer,
                                                            .wire_dtype = wire_dtype});
}

sb_collection *course_tables_like(const sb_collection *model)
{
    const plan_request *request = &model->request;
    sb_collection_options options = {sizeof options, request->tables.tables, request->tables.count,
                                     &request->optimizer, .wire_dtype = request->wire_dtype};
    surroundings around = {.placements = model->plan.placements};
    sb_collection *c = NULL;
    MUST(topology_discover(&test_memory, world, &around.cluster));
    MUST(collection_create(&test_memory, world, &options, &around, &c));
    return c;
}

sb_batch_arrays course_batch(int64_t step)
{
    return random_batch(&(dice){.seed = (uint64_t)(step * 100 + world->rank)}, TABLES,
                        COUNT_OF(TABLES), COURSE_SAMPLES);
}

sb_matrix course_outputs(const sb_collection *c)
{
    return new_matrix((int64_t)COURSE_STEPS * COURSE_SAMPLES, sb_collection_width(c));
}

sb_matrix course_output(sb_matrix outputs, int64_t step)
{
    return matrix_rows(outputs, range_share(outputs.rows, step, COURSE_STEPS));
}

sb_matrix course_run(sb_collection *c)
{
    sb_matrix outputs = course_outputs(c);
    for (int64_t step = 0; step < COURSE_STEPS; step++) {
        MUST(forward(c, course_batch(step), course_output(outputs, step)));
        MUST(sb_collection_backward(c, course_output(outputs, step)));
    }
    return outputs;
}

bool have_same_bits(sb_matrix a, sb_matrix b)
{
    return all_close(a.data, as_doubles(b.data, b.rows * b.columns), a.rows * a.columns, 0);
}
