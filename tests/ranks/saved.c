/* Saving and loading collections. tests/cli/saved.sh does so across processes. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/file.h"
#include "embed/collection.h"
#include "ranks/course.h"

static const char *const FEATURES[] = {"null", "a: b"};
static const sb_table TABLE = {sizeof TABLE,
                               "t\n\"",
                               50,
                               3,
                               FEATURES,
                               2,
                               SB_POOLING_MEAN,
                               .sharding = SB_SHARDING_ROW_WISE,
                               .init_scale = 0.25,
                               .bag_size = 7.5};

/* A path in rank 0's scratch folder. */
static const char *common_path(const char *name)
{
    char *path = NEW(char, PATH_MAX);
    snprintf(path, PATH_MAX, "%s", test_path(name));
    MPI_Bcast(path, PATH_MAX, MPI_CHAR, 0, MPI_COMM_WORLD);
    return path;
}

static sb_collection *new_saved(const char *path)
{
    sb_optimizer adam = {.type = SB_OPTIMIZER_ADAM, .lr = 0.3};
    sb_collection *c = new_collection(world, &TABLE, 1, adam, SB_DEDUP_AUTO);
    MUST(sb_collection_save(c, path, NULL));
    return c;
}

static void a_loaded_collection_has_the_saved_descriptions_and_weights(void)
{
    const char *path = common_path("tables.safetensors");
    sb_matrix saved = shard_at(new_saved(path), 0).weights;
    sb_collection *c = NULL;
    sb_table t = {.struct_size = sizeof t};
    MUST(sb_collection_load(world, path, NULL, &c));
    MUST(sb_collection_table(c, 0, &t));
    CU_ASSERT(sb_collection_table_count(c) == 1 && t.rows == 50 && t.dim == 3);
    CU_ASSERT_STRING_EQUAL(t.name, TABLE.name);
    CU_ASSERT(t.feature_count == 2 && !strcmp(t.features[0], "null") &&
              !strcmp(t.features[1], "a: b"));
    CU_ASSERT(t.pooling == SB_POOLING_MEAN && t.sharding == SB_SHARDING_ROW_WISE);
    CU_ASSERT(t.init_scale == 0.25 && t.bag_size == 7.5);
    CU_ASSERT(c->request.optimizer.type == SB_OPTIMIZER_ADAM && c->request.optimizer.lr == 0.3);
    int64_t count = saved.rows * saved.columns;
    CU_ASSERT(all_close(shard_at(c, 0).weights.data, as_doubles(saved.data, count), count, 0));
    ASSERT_REFUSED(sb_collection_table(c, 1, &t), "no table 1");
    sb_collection_destroy(c);
}

static void bf16_tables_are_saved_and_loaded_exactly(void)
{
    const char *path = common_path("tables.safetensors");
    sb_collection *saved = course_tables(SB_BF16, SB_FP32);
    sb_collection *loaded = NULL;
    sb_matrix outputs[] = {course_output(course_run(saved), 0),
                           course_output(course_outputs(saved), 0)};
    MUST(sb_collection_save(saved, path, NULL));
    MUST(sb_collection_load(world, path, NULL, &loaded));
    MUST(forward(saved, course_batch(0), outputs[0]));
    MUST(forward(loaded, course_batch(0), outputs[1]));
    CU_ASSERT(shard_at(loaded, 0).bf16 && have_same_bits(outputs[0], outputs[1]));
    sb_collection_destroy(loaded);
}

static void a_file_that_cannot_be_saved_or_loaded_fails_on_all_ranks(void)
{
    const char *path = common_path("tables.safetensors");
    const char *batch_path = common_path("batch.safetensors");
    ASSERT_FAILS(sb_collection_save(new_saved(path), common_path("none/t"), NULL), SB_ERROR_IO,
                 "cannot write");
    if (world->size > 1) {
        ASSERT_REFUSED(sb_collection_save(new_saved(path), test_path("own"), NULL),
                       "different paths");
    }
    sb_collection *c = NULL;
    sb_collection_options options = {sizeof options, &TABLE, .table_count = 1};
    ASSERT_REFUSED(sb_collection_load(world, path, &options, &c), "leave them out of the options");
    if (world->rank == 0) {
        MUST(sb_batch_write(batch_of(new_example()->arrays), batch_path, NULL));
        file *saved = NULL;
        MUST(file_open(&test_memory, path, FILE_READ, &saved));
        CU_ASSERT_EQUAL(truncate(path, saved->bytes - 4), 0);
    }
    MUST(dist_barrier(world));
    ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), "is cut off");
    ASSERT_REFUSED(sb_collection_load(world, batch_path, NULL, &c), "not a saved collection");
    CU_ASSERT_PTR_NULL(c);
}

const CU_TestInfo SAVED_TESTS[] = {
    TEST(a_loaded_collection_has_the_saved_descriptions_and_weights),
    TEST(bf16_tables_are_saved_and_loaded_exactly),
    TEST(a_file_that_cannot_be_saved_or_loaded_fails_on_all_ranks),
    CU_TEST_INFO_NULL,
};
