/* Saved collections and the files of checkpoints. state.c has those with training state, and
 * tests/cli/saved.sh loads them across processes. */
#include <unistd.h>

#include "embed/collection.h"
#include "format/safetensors.h"
#include "format/sealed_json.h"
#include "format/version.h"
#include "ranks/course.h"
#include "store/checkpoint/checkpoint.h"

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
    CU_ASSERT(collection_plan(c)->request->optimizer.type == SB_OPTIMIZER_ADAM &&
              collection_plan(c)->request->optimizer.lr == 0.3);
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
    MUST(comm_barrier(world));
    ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), "is cut off");
    ASSERT_REFUSED(sb_collection_load(world, batch_path, NULL, &c), "not a saved collection");
    CU_ASSERT_PTR_NULL(c);
}

static const sb_save_options WITH_STATE = {sizeof WITH_STATE, .with_state = true};

static void only_a_saved_state_binds_the_type_of_optimizer(void)
{
    const char *path = common_path("state.safetensors");
    sb_collection *saved = new_saved(path);
    sb_collection *c = NULL;
    sb_optimizer other = {sizeof other, SB_OPTIMIZER_ADAGRAD, .lr = 0.5};
    sb_collection_options options = {sizeof options, .optimizer = &other};
    MUST(sb_collection_load(world, path, &options, &c));
    sb_collection_destroy(c);

    MUST(sb_collection_save(saved, path, &WITH_STATE));
    ASSERT_REFUSED(sb_collection_load(world, path, &options, &c),
                   "has the state of adam, which adagrad cannot take over");
    other.type = SB_OPTIMIZER_ADAM;
    MUST(sb_collection_load(world, path, &options, &c));
    CU_ASSERT(collection_plan(c)->request->optimizer.lr == 0.5);
    sb_collection_destroy(c);
    if (world->size > 1) {
        ASSERT_REFUSED(sb_collection_save(saved, path, is_last_rank() ? &WITH_STATE : NULL),
                       "with_state");
    }
}

static void an_export_is_not_loaded_as_a_collection(void)
{
    const char *path = common_path("model.safetensors");
    slice_list list = {.metadata = json_pack("{s:s, s:s}", "job", "", "vocabularies_checksum", "")};
    sb_collection *c = NULL;
    MUST(json_own(&test_memory, list.metadata));
    MUST(sb_context_agree(world, world->rank == 0 ? slices_write(&list, path) : SB_OK));
    ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), "is an export");
}

static void calls_that_lack_their_paths_are_refused(void)
{
    sb_collection *c = NULL;
    ASSERT_REFUSED(sb_collection_save(new_saved(common_path("t")), NULL, NULL), "the path is NULL");
    ASSERT_REFUSED(sb_collection_load(world, NULL, NULL, &c), "the path is NULL");

    sb_export_result exported = {.struct_size = sizeof exported};
    ASSERT_REFUSED(sb_export(world, NULL, &exported), "an export needs");
    sb_replay_result replayed = {.struct_size = sizeof replayed};
    ASSERT_REFUSED(sb_replay(world, NULL, &replayed), "a replay needs");
    sb_predict_result predicted = {.struct_size = sizeof predicted};
    ASSERT_REFUSED(sb_predict(world, NULL, &predicted), "a prediction needs");
    sb_predict_options options = {.struct_size = sizeof options,
                                  .run = "run",
                                  .data = "data.csv",
                                  .out = "out.csv",
                                  .setting_count = 1};
    ASSERT_REFUSED(sb_predict(world, &options, &predicted), "the count of the settings");
}

static sb_status read_manifest_of_version(int version)
{
    json_t *root = json_pack("{s:i}", "format_version", version);
    span text;
    checkpoint c;
    MUST(json_own(&test_memory, root));
    MUST(sealed_json_print(&test_memory, root, &text));
    write_bytes("manifest.json", text.data, text.length);
    return checkpoint_open(&test_memory, test_path("."), &c);
}

/* A damaged checkpoint is passed over, and set aside. */
static void a_later_manifest_is_not_taken_for_a_damaged_one(void)
{
    ASSERT_REFUSED(read_manifest_of_version(CHECKPOINT_VERSION + 1), "upgrade shardbag");
    ASSERT_FAILS(read_manifest_of_version(CHECKPOINT_VERSION), SB_ERROR_DAMAGED,
                 "\"step\" is missing");
}

/* So reading all tensors is linear in their number. */
static void a_tensor_of_a_checkpoint_lists_its_own_slices_and_no_others(void)
{
    enum { TENSOR_COUNT = 50, SLICE_BYTES = 10 * 3 * 4 };
    tensor_slice *slices = NEW(tensor_slice, TENSOR_COUNT);
    const stored_slice *slices_of[TENSOR_COUNT] = {0};
    for (int64_t t = 0; t < TENSOR_COUNT; t++) {
        slices[t] = (tensor_slice){t, TENSOR_F32, {0, 10}, .columns = {0, 3}};
    }
    shard_file all = {.slices = slices, .slice_count = TENSOR_COUNT};
    shard_file all_but_first = {.slices = slices + 1, .slice_count = TENSOR_COUNT - 1};
    MUST(shard_file_list_slices(&test_memory, &all, slices_of));
    MUST(shard_file_list_slices(&test_memory, &all_but_first, slices_of));
    for (int64_t t = 0; t < TENSOR_COUNT; t++) {
        int count = 0;
        for (const stored_slice *p = slices_of[t]; p; p = p->next, count++) {
            int64_t before = p->file == &all ? t : t - 1;
            CU_ASSERT(p->slice->tensor == t && p->offset == before * SLICE_BYTES &&
                      p->first_chunk == before);
        }
        CU_ASSERT_EQUAL(count, t == 0 ? 1 : 2);
    }
}

const CU_TestInfo SAVED_TESTS[] = {
    TEST(a_loaded_collection_has_the_saved_descriptions_and_weights),
    TEST(bf16_tables_are_saved_and_loaded_exactly),
    TEST(a_file_that_cannot_be_saved_or_loaded_fails_on_all_ranks),
    TEST(only_a_saved_state_binds_the_type_of_optimizer),
    TEST(an_export_is_not_loaded_as_a_collection),
    TEST(calls_that_lack_their_paths_are_refused),
    TEST(a_later_manifest_is_not_taken_for_a_damaged_one),
    TEST(a_tensor_of_a_checkpoint_lists_its_own_slices_and_no_others),
    CU_TEST_INFO_NULL,
};
