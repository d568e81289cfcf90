/* What a step sends, counted at the transport. */
#include <stdio.h>

#include "comm/collective.h"
#include "ranks/networks.h"

enum { DIM = 8, ROWS = 84 };

/* On the wire. A roll call has a ballot and a note. */
enum { HEADER_WORDS = 4, BALLOT_WORDS = 6, NOTE_WORDS = 2 };

static spy counter;

static sb_collection *new_counted_collection(const sb_table *tables, int64_t count,
                                             sb_optimizer optimizer, sb_dedup dedup)
{
    return new_collection(new_spied_context(&counter), tables, count, optimizer, dedup);
}

/* The words that all ranks together send in a steady step. The first makes room. */
static int64_t words_of_step(sb_collection *c, sb_batch_arrays batch, int64_t sample_count)
{
    sb_matrix pooled = new_matrix(sample_count, sb_collection_width(c));
    for (int step = 0; step < 2; step++) {
        counter.sent_words = counter.words_between_nodes = counter.exchanges = counter.begun = 0;
        MUST(forward(c, batch, pooled));
        MUST(sb_collection_backward(c, pooled));
    }
    MUST(comm_reduce_ints(world, COMM_SUM, &counter.sent_words, 1));
    MUST(comm_reduce_ints(world, COMM_SUM, &counter.words_between_nodes, 1));
    return counter.sent_words;
}

static const char *const KEY[] = {"t"};

/* A parcel has a header. A bag of one id costs that id, a vector back, and a gradient out. */
static int64_t words_of_parcels(int64_t parcels, int64_t bags_in_each)
{
    return parcels * (HEADER_WORDS + bags_in_each * (1 + 2 * DIM));
}

static sb_batch_arrays a_bag_for_each_row(void)
{
    int64_t ids[ROWS];
    for (int row = 0; row < ROWS; row++) {
        ids[row] = row;
    }
    return one_id_bags(KEY, 1, ids, ROWS);
}

static int64_t words_beyond_counts(sb_sharding sharding, sb_dedup dedup, sb_batch_arrays batch,
                                   int64_t sample_count)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, .sharding = sharding};
    sb_collection *c = new_counted_collection(&table, 1, (sb_optimizer){0}, dedup);
    int64_t counts = words_of_step(c, one_id_bags(KEY, 1, NULL, 0), 0);
    return words_of_step(c, batch, sample_count) - counts;
}

static void a_bag_that_many_samples_share_travels_once_and_an_unused_one_never(void)
{
    enum { SAMPLES = 1000, USED_BAGS = 5 };
    int64_t inverse[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        inverse[sample] = sample % USED_BAGS;
    }
    sb_batch_arrays batch = a_bag_for_each_row();
    batch.stride_per_key_per_rank = (sb_ints){(int64_t[]){ROWS}, 1, SB_INT64};
    batch.inverse_keys = KEY;
    batch.inverse_key_count = 1;
    batch.inverse_indices = (sb_ints){inverse, SAMPLES, SB_INT64};
    CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, SB_DEDUP_OFF, batch, SAMPLES),
                    words_of_parcels(world->size - 1, USED_BAGS));
}

static void bytes_sent_fall_with_the_duplication_of_a_plain_batch(void)
{
    enum { SAMPLES = 64 };
    int64_t ids[SAMPLES];
    for (int64_t distinct = SAMPLES; distinct > 0; distinct /= 4) {
        for (int64_t sample = 0; sample < SAMPLES; sample++) {
            ids[sample] = sample % distinct;
        }
        sb_batch_arrays batch = one_id_bags(KEY, 1, ids, SAMPLES);
        for (sb_dedup dedup = SB_DEDUP_AUTO; dedup <= SB_DEDUP_OFF; dedup++) {
            int64_t bags = dedup == SB_DEDUP_OFF ? SAMPLES : distinct;
            CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, dedup, batch, SAMPLES),
                            words_of_parcels(world->size - 1, bags));
        }
    }
}

/* Each rank sends each of its bags to one owner, unless it is that owner, so on any number of ranks
 * it sends less than it would to a single other one. */
static void row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks(void)
{
    int64_t words =
        words_beyond_counts(SB_SHARDING_ROW_WISE, SB_DEDUP_OFF, a_bag_for_each_row(), ROWS);
    CU_ASSERT_EQUAL(words / world->size, words_of_parcels(world->size - 1, ROWS / world->size));
}

/* Tables take the two shardings in turn. */
static void assert_collectives(sb_sharding first, sb_sharding second, int64_t exchange_count,
                               int64_t other_count)
{
    enum { TABLES = 200 };
    sb_table *tables = NEW(sb_table, TABLES);
    for (int t = 0; t < TABLES; t++) {
        tables[t] =
            (sb_table){sizeof *tables, NULL, ROWS, DIM, KEY, 1, .sharding = t % 2 ? second : first};
        MUST(arena_print(&test_memory, &tables[t].name, "t%d", t));
    }
    sb_optimizer rowwise = {.type = SB_OPTIMIZER_ROWWISE_ADAGRAD};
    for (int count = 2; count <= TABLES; count *= 100) {
        words_of_step(new_counted_collection(tables, count, rowwise, SB_DEDUP_AUTO),
                      a_bag_for_each_row(), ROWS);
        CU_ASSERT_EQUAL(counter.exchanges, exchange_count);
        CU_ASSERT_EQUAL(counter.begun - counter.exchanges, other_count);
    }
}

static void a_step_has_the_same_collectives_for_2_tables_and_200(void)
{
    assert_collectives(SB_SHARDING_TABLE_WISE, SB_SHARDING_ROW_WISE, 5, 0);
    assert_collectives(SB_SHARDING_COLUMN_WISE, SB_SHARDING_DATA_PARALLEL, 5 + (world->size > 1),
                       1);
}

/* Two roll calls and two trips pass between any two ranks. Only the first feature has an id. */
static void bytes_with_the_counts_follow_the_ids_and_not_the_features(void)
{
    enum { FEATURES = 100 };
    const char **names = NEW(const char *, FEATURES);
    int64_t lengths[FEATURES] = {1};
    for (int i = 0; i < FEATURES; i++) {
        MUST(arena_print(&test_memory, &names[i], "f%d", i));
    }
    for (int count = 1; count <= FEATURES; count *= FEATURES) {
        sb_table table = {
            sizeof table, "t", ROWS, DIM, names, count, .sharding = SB_SHARDING_ROW_WISE};
        sb_batch_arrays batch = one_id_bags(names, count, NEW(int64_t, count), count);
        batch.lengths = (sb_ints){lengths, count, SB_INT64};
        batch.values.count = 1;
        int64_t pairs = (int64_t)world->size * (world->size - 1);
        CU_ASSERT_EQUAL(
            words_of_step(new_counted_collection(&table, 1, (sb_optimizer){0}, SB_DEDUP_OFF), batch,
                          1),
            pairs * (4 * BALLOT_WORDS + 2 * NOTE_WORDS) + words_of_parcels(world->size - 1, 1));
    }
}

static void a_frozen_table_sends_no_gradients(void)
{
    sb_table tables[] = {
        {sizeof *tables, "a", ROWS, DIM, KEY, 1, .sharding = SB_SHARDING_ROW_WISE},
        {sizeof *tables, "b", ROWS, DIM, KEY, 1, .sharding = SB_SHARDING_ROW_WISE}};
    int64_t words[2];
    for (int frozen = 0; frozen < 2; frozen++) {
        tables[0].frozen = frozen;
        words[frozen] =
            words_of_step(new_counted_collection(tables, 2, (sb_optimizer){0}, SB_DEDUP_OFF),
                          a_bag_for_each_row(), ROWS);
    }
    CU_ASSERT_EQUAL(words[0] - words[1], (int64_t)(world->size - 1) * ROWS * DIM);
}

/* Each rank has one bag with every row, so each shard has a partial sum for it. */
static void a_bag_crosses_between_two_nodes_once_each_way(void)
{
    for (int layout = 0; layout < NODE_LAYOUT_COUNT; layout++) {
        sb_context *context = relayed_context(&counter, layout);
        const node_map *nodes = counter.nodes = &context->nodes;
        int64_t words[2];
        for (int wide = 0; wide < 2; wide++) {
            sb_table table = {sizeof table, "t", ROWS, DIM + wide,
                              .sharding = SB_SHARDING_ROW_WISE};
            sb_batch_arrays batch = a_bag_for_each_row();
            batch.lengths = (sb_ints){(int64_t[]){ROWS}, 1, SB_INT64};
            words_of_step(new_collection(context, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF),
                          batch, 1);
            words[wide] = counter.words_between_nodes;
        }
        CU_ASSERT_EQUAL(words[1] - words[0], 2 * (int64_t)world->size * (nodes->count - 1));
        CU_ASSERT_EQUAL(counter.begun, 10); /* five in each level */
        counter.nodes = NULL;
        arena_release(&test_memory);
    }
}

static void write_job(const char *path, int rows)
{
    FILE *data = fopen(test_path("rows.csv"), "w");
    FILE *job = fopen(path, "w");
    fprintf(data, "odd,a,b,c\n");
    for (int row = 0; row < rows; row++) {
        fprintf(data, "%d,%d,%d,%d\n", row % 2, row % 10, row % 7, row % 3);
    }
    fprintf(
        job,
        "data: {train: rows.csv, label: odd}\n"
        "tables: [{name: a, dim: 4, sharding: row_wise}, {name: b, dim: 4, sharding: table_wise},\n"
        "         {name: c, dim: 4, sharding: data_parallel}]\n"
        "model: {type: dlrm, top: [8, 1]}\n"
        "train: {batch_size: 28}\n");
    fclose(data);
    fclose(job);
}

/* A run asks whether to stop once in each step. */
static bool note_collectives(void *histogram)
{
    enum { MOST = 9 };
    ((int64_t *)histogram)[min64(counter.begun, MOST)]++;
    counter.begun = 0;
    return false;
}

static void a_steady_step_of_a_training_run_has_five_collectives(void)
{
    enum { STEPS = 40, UNSTEADY = 5 };
    const char *path = common_path("job.yaml");
    if (world->rank == 0) {
        write_job(path, STEPS * 28);
    }
    int64_t steps_by_collectives[10] = {0};
    sb_train_options options = {sizeof options, .out = common_path("run"),
                                .should_stop = note_collectives, .user = steps_by_collectives};
    sb_job *job = NULL;
    MUST(sb_job_load(path, NULL, &job));
    MUST(sb_train(new_spied_context(&counter), job, &options,
                  &(sb_train_result){.struct_size = sizeof(sb_train_result)}));
    sb_job_destroy(job);
    CU_ASSERT(steps_by_collectives[5] >= STEPS - UNSTEADY);
}

const CU_TestInfo TRAFFIC_TESTS[] = {
    TEST(a_bag_that_many_samples_share_travels_once_and_an_unused_one_never),
    TEST(bytes_sent_fall_with_the_duplication_of_a_plain_batch),
    TEST(row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks),
    TEST(a_step_has_the_same_collectives_for_2_tables_and_200),
    TEST(bytes_with_the_counts_follow_the_ids_and_not_the_features),
    TEST(a_frozen_table_sends_no_gradients),
    TEST(a_bag_crosses_between_two_nodes_once_each_way),
    TEST(a_steady_step_of_a_training_run_has_five_collectives),
    CU_TEST_INFO_NULL,
};
