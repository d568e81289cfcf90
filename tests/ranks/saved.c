/* Stored files, and saved collections above all. tests/cli/saved.sh loads those across processes.
 */
#include <unistd.h>

#include "embed/collection_private.h"
#include "format/safetensors.h"
#include "format/sealed_json.h"
#include "format/version.h"
#include "ranks/course.h"
#include "store/checkpoint/manifest.h"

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
    MUST(comm_barrier(world));
    ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), "is cut off");
    ASSERT_REFUSED(sb_collection_load(world, batch_path, NULL, &c), "not a saved collection");
    CU_ASSERT_PTR_NULL(c);
}

enum { STATE_DIM = 32, STATE_IDS = 3000, STATE_SAMPLES = 600, STATE_TABLES = 4, HALF_WAY = 4 };

static const sb_save_options WITH_STATE = {sizeof WITH_STATE, .with_state = true};
static const char *const STATE_KEYS[] = {"plain", "bf16", "keyed", "frozen"};

/* The keyed table counts its ids, and forgets some. */
static sb_collection *new_stateful(sb_optimizer_type type, sb_sharding sharding)
{
    sb_table *tables = NEW(sb_table, STATE_TABLES);
    for (int t = 0; t < STATE_TABLES; t++) {
        tables[t] = (sb_table){sizeof(sb_table), STATE_KEYS[t], STATE_IDS, .dim = STATE_DIM};
    }
    tables[1].dtype = SB_BF16;
    tables[2].keyed = true;
    tables[2].min_count = 2;
    tables[2].evict_after = 3;
    tables[3].frozen = true;
    sb_optimizer optimizer = {sizeof optimizer, type, .lr = 0.1};
    return new_collection_of(world, (sb_collection_options){0, tables, STATE_TABLES, &optimizer,
                                                            .seed = UINT64_MAX - 7,
                                                            .sharding = &sharding});
}

/* Gradients are small whole numbers, so their sums are exact under any sharding. */
static void take_steps(sb_collection *c, range steps)
{
    for (int64_t step = steps.begin; step < steps.end; step++) {
        dice d = {.seed = (uint64_t)(step * 100 + world->rank)};
        int64_t count = STATE_SAMPLES / world->size;
        int64_t *ids = NEW(int64_t, count);
        for (int64_t i = 0; i < count; i++) {
            ids[i] = roll(&d, STATE_IDS);
        }
        sb_matrix pooled = new_matrix(count, sb_collection_width(c));
        MUST(forward(c, one_id_bags(STATE_KEYS, STATE_TABLES, ids, count), pooled));
        for (int64_t i = 0; i < pooled.rows * pooled.columns; i++) {
            pooled.data[i] = (float)(roll(&d, 9) - 4);
        }
        MUST(sb_collection_backward(c, pooled));
    }
}

static sb_matrix all_rows(sb_collection *c, int64_t table)
{
    int64_t *ids = NEW(int64_t, STATE_IDS);
    sb_matrix rows = new_matrix(STATE_IDS, STATE_DIM);
    for (int64_t id = 0; id < STATE_IDS; id++) {
        ids[id] = id;
    }
    MUST(sb_collection_read_rows(c, table, (sb_ints){ids, STATE_IDS, SB_INT64}, rows, NULL));
    return rows;
}

static sb_key_counts key_counts_of(const sb_collection *c)
{
    sb_key_counts counts = {.struct_size = sizeof counts};
    MUST(sb_collection_key_counts(c, sb_collection_find_table(c, "keyed"), &counts));
    return counts;
}

static void check_goes_on_unbroken(sb_optimizer_type type, sb_sharding before, sb_sharding after)
{
    const char *path = common_path("state.safetensors");
    sb_collection *unbroken = new_stateful(type, before);
    sb_collection *loaded = NULL;
    take_steps(unbroken, (range){0, HALF_WAY});
    MUST(sb_collection_save(unbroken, path, &WITH_STATE));
    sb_collection_options options = {sizeof options, .seed = 1, .sharding = &after};
    MUST(sb_collection_load(world, path, &options, &loaded));
    CU_ASSERT_EQUAL(sb_collection_steps(loaded), HALF_WAY);
    CU_ASSERT(key_counts_of(loaded).waiting > 0 && key_counts_of(loaded).rows > 0);

    take_steps(unbroken, (range){HALF_WAY, HALF_WAY + 3});
    take_steps(loaded, (range){HALF_WAY, HALF_WAY + 3});
    for (int64_t table = 0; table < STATE_TABLES; table++) {
        CU_ASSERT(have_same_bits(all_rows(loaded, table), all_rows(unbroken, table)));
    }
    CU_ASSERT_EQUAL(key_counts_of(loaded).waiting, key_counts_of(unbroken).waiting);
    sb_collection_destroy(loaded);
}

static void steps_after_a_saved_state_are_those_of_an_unbroken_run(void)
{
    check_goes_on_unbroken(SB_OPTIMIZER_ADAM, SB_SHARDING_ROW_WISE, SB_SHARDING_COLUMN_WISE);
    check_goes_on_unbroken(SB_OPTIMIZER_ADAM, SB_SHARDING_COLUMN_WISE, SB_SHARDING_TABLE_WISE);
    check_goes_on_unbroken(SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_COLUMN_WISE,
                           SB_SHARDING_ROW_WISE);
    check_goes_on_unbroken(SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_TABLE_WISE,
                           SB_SHARDING_COLUMN_WISE);
}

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
    CU_ASSERT(c->request.optimizer.lr == 0.5);
    sb_collection_destroy(c);
    if (world->size > 1) {
        ASSERT_REFUSED(sb_collection_save(saved, path, is_last_rank() ? &WITH_STATE : NULL),
                       "with_state");
    }
}

/* Overwrites text in a file's header with other text of the same length. */
static void edit_header(const char *path, const char *old, const char *edited)
{
    if (world->rank == 0) {
        span text;
        file *f = NULL;
        MUST(file_load(&test_memory, path, "a test's file", INT32_MAX, &text));
        const char *found = strstr(text.data + TENSOR_PREFIX_BYTES, old);
        MUST(found ? file_open(&test_memory, path, FILE_UPDATE, &f) : REFUSE("no %s", old));
        MUST(file_write(f, found - text.data, edited, (int64_t)strlen(old)));
    }
    MUST(comm_barrier(world));
}

static void a_state_with_bad_metadata_is_refused(void)
{
    static const char *const edits[][3] = {
        {"\"step\":\"10\"", "\"step\":\"-1\"", "\"step\" must be from 0"},
        {"\"step\":\"10\"", "\"step\":\"1x\"", "\"step\" must be a step"},
        {"\"step\"", "\"stop\"", "\"step\" must be a step"},
        {"\"seed\":\"fffffffffffffff8", "\"seed\":\"fffffffffffffffg", "\"seed\" must be"},
        {"\"seed\"", "\"sown\"", "\"seed\" must be"},
        {"plain.weight:squares", "plain.weight:circles", "has no place here"},
        {"\"step\":\"10\"", "\"step\":\"11\"", "match its checksum"},
        {"evict_after: 3", "evict_after: 4", "match its checksum"},
        {"\"checksum\"", "\"checksun\"", "match its checksum"},
        {"\"format_version\":\"2\"", "\"format_version\":\"9\"", "upgrade shardbag"},
    };
    const char *path = common_path("state.safetensors");
    sb_collection *saved = new_stateful(SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_AUTO);
    take_steps(saved, (range){0, 10});
    MUST(sb_collection_save(saved, path, &WITH_STATE));
    for (int i = 0; i < COUNT_OF(edits); i++) {
        sb_collection *c = NULL;
        edit_header(path, edits[i][0], edits[i][1]);
        ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), edits[i][2]);
        CU_ASSERT_PTR_NULL(c);
        edit_header(path, edits[i][1], edits[i][0]);
    }
}

/* Doing it again undoes it. */
static void flip_bit(const char *path, int64_t offset)
{
    SCOPED_ARENA(scratch);
    if (world->rank == 0) {
        file *f = NULL;
        char byte = 0;
        MUST(file_open(&scratch, path, FILE_READ, &f));
        MUST(file_read(f, offset, &byte, 1));
        byte ^= 1;
        MUST(file_open(&scratch, path, FILE_UPDATE, &f));
        MUST(file_write(f, offset, &byte, 1));
    }
    MUST(comm_barrier(world));
}

static void check_damage_is_found(const sb_save_options *saving, sb_sharding sharding)
{
    const char *path = common_path("state.safetensors");
    sb_collection_options options = {sizeof options, .sharding = &sharding};
    sb_collection *c = NULL;
    tensor_file saved;
    MUST(sb_collection_save(new_stateful(SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_AUTO), path,
                            saving));
    MUST(sb_context_agree(world, tensor_file_open(&test_memory, path, &saved)));
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (saved.header, name, entry) {
        if (strcmp(name, TENSOR_METADATA) != 0) {
            tensor t;
            MUST(tensor_find_any(&saved, name, &t));
            int64_t last_value = t.offset + tensor_bytes(&t, t.rows) - tensor_type_bytes(t.type);
            flip_bit(path, last_value);
            ASSERT_REFUSED(sb_collection_load(world, path, &options, &c), "match its checksum");
            CU_ASSERT_PTR_NULL(c);
            flip_bit(path, last_value);
        }
    }
    MUST(sb_collection_load(world, path, &options, &c));
    sb_collection_destroy(c);
}

static void one_wrong_bit_in_any_tensor_is_found(void)
{
    check_damage_is_found(NULL, SB_SHARDING_COLUMN_WISE);
    check_damage_is_found(&WITH_STATE, SB_SHARDING_ROW_WISE);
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
    manifest m = {0};
    MUST(json_own(&test_memory, root));
    MUST(sealed_json_print(&test_memory, root, &text));
    write_bytes("manifest.json", text.data, text.length);
    return manifest_read(&test_memory, test_path("."), &m);
}

/* A damaged checkpoint is passed over, and set aside. */
static void a_later_manifest_is_not_taken_for_a_damaged_one(void)
{
    ASSERT_REFUSED(read_manifest_of_version(CHECKPOINT_VERSION + 1), "upgrade shardbag");
    ASSERT_FAILS(read_manifest_of_version(CHECKPOINT_VERSION), SB_ERROR_DAMAGED,
                 "\"step\" is missing");
}

/* So reading all tensors is linear in their number. */
static void a_tensor_of_a_checkpoint_lists_its_own_pieces_and_no_others(void)
{
    enum { TENSOR_COUNT = 50, PIECE_BYTES = 10 * 3 * 4 };
    tensor_slice *pieces = NEW(tensor_slice, TENSOR_COUNT);
    const stored_piece *pieces_of[TENSOR_COUNT] = {0};
    for (int64_t t = 0; t < TENSOR_COUNT; t++) {
        pieces[t] = (tensor_slice){t, TENSOR_F32, {0, 10}, .columns = {0, 3}};
    }
    shard_file all = {.pieces = pieces, .piece_count = TENSOR_COUNT};
    shard_file all_but_first = {.pieces = pieces + 1, .piece_count = TENSOR_COUNT - 1};
    MUST(shard_file_list_pieces(&test_memory, &all, pieces_of));
    MUST(shard_file_list_pieces(&test_memory, &all_but_first, pieces_of));
    for (int64_t t = 0; t < TENSOR_COUNT; t++) {
        int count = 0;
        for (const stored_piece *p = pieces_of[t]; p; p = p->next, count++) {
            int64_t before = p->file == &all ? t : t - 1;
            CU_ASSERT(p->piece->tensor == t && p->offset == before * PIECE_BYTES &&
                      p->first_block == before);
        }
        CU_ASSERT_EQUAL(count, t == 0 ? 1 : 2);
    }
}

const CU_TestInfo SAVED_TESTS[] = {
    TEST(a_loaded_collection_has_the_saved_descriptions_and_weights),
    TEST(bf16_tables_are_saved_and_loaded_exactly),
    TEST(a_file_that_cannot_be_saved_or_loaded_fails_on_all_ranks),
    TEST(steps_after_a_saved_state_are_those_of_an_unbroken_run),
    TEST(only_a_saved_state_binds_the_type_of_optimizer),
    TEST(a_state_with_bad_metadata_is_refused),
    TEST(one_wrong_bit_in_any_tensor_is_found),
    TEST(an_export_is_not_loaded_as_a_collection),
    TEST(calls_that_lack_their_paths_are_refused),
    TEST(a_later_manifest_is_not_taken_for_a_damaged_one),
    TEST(a_tensor_of_a_checkpoint_lists_its_own_pieces_and_no_others),
    CU_TEST_INFO_NULL,
};
