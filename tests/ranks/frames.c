/* Frames in place of data files, and scores in memory. tests/unit/arrow.c checks a frame's cells.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ranks/data.h"
#include "run/predict/scores.h"
#include "source/frame/layout.h"

/* Three blocks of a frame, and on up to four ranks more than one round of sb_predict. */
enum { ROWS = 2 * FRAME_BLOCK_ROWS + 13, COLUMNS = 3 };

#define JOB(train) \
    "data: {train: \"" train "\", label: clicked, dense: [price]}\n" \
    "tables: [{name: item, dim: 2}]\nmodel: {type: dcn, bottom: [2], top: [1], cross_layers: 1}\n" \
    "train: {batch_size: 4096, epochs: 1}\n"

/* A record batch of whole numbers. */
typedef struct numbers {
    int64_t values[COLUMNS][ROWS];
    const void *buffers[COLUMNS + 1][2];
    arrow_schema schemas[COLUMNS + 1]; /* the last is the batch's */
    arrow_array arrays[COLUMNS + 1];
    arrow_schema *schema_children[COLUMNS];
    arrow_array *children[COLUMNS];
} numbers;

static numbers *draw_numbers(uint64_t seed)
{
    static const char *const names[] = {"clicked", "item", "price"};
    static const int64_t sides[] = {2, 50, 1000};
    numbers *n = NEW(numbers, 1);
    dice d = {.seed = seed};
    for (int i = 0; i < COLUMNS; i++) {
        for (int64_t row = 0; row < ROWS; row++) {
            n->values[i][row] = roll(&d, sides[i]);
        }
        n->buffers[i][1] = n->values[i];
        n->schemas[i] = (arrow_schema){"l", .name = names[i]};
        n->arrays[i] = (arrow_array){ROWS, .buffers = n->buffers[i]};
        n->schema_children[i] = &n->schemas[i];
        n->children[i] = &n->arrays[i];
    }
    n->schemas[COLUMNS] =
        (arrow_schema){"+s", .n_children = COLUMNS, .children = n->schema_children};
    n->arrays[COLUMNS] = (arrow_array){ROWS, .n_children = COLUMNS, .buffers = n->buffers[COLUMNS],
                                       .children = n->children};
    return n;
}

static void destroy_stream(void *stream)
{
    sb_arrow_stream_destroy(stream);
}

static arrow_stream *stream_of(const numbers *n)
{
    arrow_stream *stream = NULL;
    MUST(sb_arrow_stream_create(&n->schemas[COLUMNS], &n->arrays[COLUMNS], &stream));
    MUST(arena_defer(&test_memory, destroy_stream, stream));
    return stream;
}

static sb_frame *frame_of(const numbers *n)
{
    sb_frame *frame = NULL;
    MUST(sb_frame_create(stream_of(n), NULL, &frame));
    return frame;
}

static const char *csv_of(const numbers *n)
{
    char *text = NEW(char, 16 * (int64_t)ROWS);
    char *end = text + sprintf(text, "clicked,item,price\n");
    for (int64_t row = 0; row < ROWS; row++) {
        end += sprintf(end, "%d,%d,%d\n", (int)n->values[0][row], (int)n->values[1][row],
                       (int)n->values[2][row]);
    }
    return write_text("rows.csv", text);
}

/* Of the training rows, in their order. */
static uint64_t digest_of(const char *job)
{
    corpus c;
    MUST(load_corpus(job, &c));
    CU_ASSERT_EQUAL(c.splits.train.row_count, ROWS);
    return c.data_warnings.sum.digest;
}

static uint64_t digest_of_frame(const numbers *n)
{
    sb_frame *frame = frame_of(n);
    uint64_t digest = digest_of(JOB("<data frame>"));
    sb_frame_destroy(frame);
    return digest;
}

static void the_cache_knows_a_frame_by_its_contents(void)
{
    numbers *n = draw_numbers(1);
    csv_of(n);
    uint64_t of_text = digest_of(JOB("rows.csv"));
    CU_ASSERT_EQUAL(digest_of_frame(n), of_text);
    int64_t parsed = parsed_files;
    CU_ASSERT_EQUAL(digest_of_frame(n), of_text);
    CU_ASSERT_EQUAL(parsed_files, parsed);
    n->values[1][ROWS / 2]++;
    CU_ASSERT_NOT_EQUAL(digest_of_frame(n), of_text);
}

static void faults_name_the_frame_and_its_row(void)
{
    corpus c;
    numbers *n = draw_numbers(1);
    ASSERT_REFUSED(load_corpus(JOB("<data frame>"), &c), "<data frame>: was a table in memory");
    n->values[0][ROWS - 1] = 7;
    sb_frame *frame = frame_of(n);
    ASSERT_REFUSED(load_corpus(JOB("<data frame>"), &c),
                   "<data frame>, row 8204: column \"clicked\"");
    sb_frame_destroy(frame);
}

static void ranks_with_different_frames_are_refused(void)
{
    corpus c;
    numbers *n = draw_numbers(1);
    n->values[2][ROWS / 2] += is_last_rank();
    sb_frame *frame = frame_of(n);
    if (world->size > 1) {
        ASSERT_REFUSED(load_corpus(JOB("<data frame>"), &c), "give every rank the whole table");
    }
    sb_frame_destroy(frame);
}

/* Trains on the frame that there is, and exports the model. */
static const char *export_new_model(void)
{
    sb_job *job = NULL;
    const char *job_path = common_path("job.yaml");
    sb_train_options training = {sizeof training, .out = common_path("run")};
    sb_export_options exporting = {sizeof exporting, training.out, .out = common_path("model")};
    if (world->rank == 0) {
        write_text("job.yaml", JOB("<data frame>"));
    }
    MUST(comm_barrier(world));
    MUST(sb_job_load(job_path, NULL, &job));
    MUST(sb_train(world, job, &training,
                  &(sb_train_result){.struct_size = sizeof(sb_train_result)}));
    MUST(
        sb_export(world, &exporting, &(sb_export_result){.struct_size = sizeof(sb_export_result)}));
    sb_job_destroy(job);
    return exporting.out;
}

/* Row by row, as text. */
static double *expected_scores(sb_scorer *scorer, const numbers *n)
{
    const char *columns[] = {"item", "price"};
    const char **cells = NEW(const char *, 2 * (int64_t)ROWS);
    float *scores = NEW(float, ROWS);
    for (int64_t i = 0; i < 2 * (int64_t)ROWS; i++) {
        MUST(arena_print(&test_memory, &cells[i], "%d", (int)n->values[1 + i % 2][i / 2]));
    }
    sb_rows rows = {sizeof rows, columns, 2, cells, ROWS};
    MUST(sb_scorer_score(scorer, &rows, matrix_of(scores, ROWS, 1)));
    return as_doubles(scores, ROWS);
}

static void assert_scores(sb_scores *scores, const double *expected)
{
    const sb_matrix *m = sb_scores_probabilities(scores);
    CU_ASSERT(m->rows == ROWS && m->columns == 1 && all_close(m->data, expected, ROWS, 1e-6));
    CU_ASSERT_STRING_EQUAL(sb_scores_label(scores, 0), "clicked");
    CU_ASSERT_PTR_NULL(sb_scores_label(scores, 1));
    sb_scores_destroy(scores);
}

static void every_rank_and_the_scorer_get_all_scores_in_order(void)
{
    const numbers *n = draw_numbers(1);
    sb_frame *frame = frame_of(n);
    sb_scorer *scorer = NULL;
    sb_scores *scores = NULL;
    sb_predict_options options = {sizeof options, export_new_model(), sb_frame_name(frame),
                                  .scores = &scores};
    MUST(sb_scorer_open(options.run, &scorer));
    const double *expected = expected_scores(scorer, n);
    MUST(sb_predict(world, &options,
                    &(sb_predict_result){.struct_size = sizeof(sb_predict_result)}));
    assert_scores(scores, expected);

    sb_scorer_data data = {sizeof data, .stream = stream_of(n)};
    MUST(sb_scorer_score_data(scorer, &data, &scores));
    assert_scores(scores, expected);
    data.path = csv_of(n);
    ASSERT_REFUSED(sb_scorer_score_data(scorer, &data, &scores), "either a stream or a path");
    data.stream = NULL;
    MUST(sb_scorer_score_data(scorer, &data, &scores));
    assert_scores(scores, expected);

    const char *column = sb_scorer_column(scorer, 1);
    MUST(sb_scorer_reload(scorer, options.run));
    CU_ASSERT(strcmp(column, "item") == 0 && !sb_scorer_column(scorer, 2));
    CU_ASSERT_STRING_EQUAL(sb_scorer_label(scorer, 0), "clicked");
    CU_ASSERT(!sb_scorer_is_amount(scorer, 0) && !sb_scorer_is_amount(scorer, -1));
    sb_scorer_destroy(scorer);
    sb_frame_destroy(frame);
}

/* Long enough for should_stop to be asked. */
static void dawdle(int64_t rows, void *user)
{
    (void)user;
    CU_ASSERT_EQUAL(rows % SHARE_ROWS, 0);
    nanosleep(&(struct timespec){.tv_nsec = 110000000}, NULL);
}

static bool is_asked_on_last_rank(void *user)
{
    (void)user;
    return is_last_rank();
}

static void one_rank_stops_a_prediction_and_it_leaves_nothing(void)
{
    sb_frame *frame = frame_of(draw_numbers(1));
    const char *name = sb_frame_name(frame);
    sb_scores *scores = NULL;
    sb_predict_options options = {sizeof options,
                                  export_new_model(),
                                  name,
                                  common_path("out.csv"),
                                  .more_data = (const char *[]){name, name, name},
                                  .more_data_count = 3,
                                  .scores = &scores,
                                  .should_stop = is_asked_on_last_rank,
                                  .on_progress = dawdle};
    sb_predict_result result = {.struct_size = sizeof result};
    ASSERT_FAILS(sb_predict(world, &options, &result), SB_STOPPED, "stopped");
    CU_ASSERT(!scores && !path_is_regular(options.out));
    sb_frame_destroy(frame);
}

static void frames_of_one_role_get_names_of_their_own(void)
{
    const numbers *n = draw_numbers(1);
    sb_frame *first = frame_of(n);
    sb_frame *second = frame_of(n);
    sb_frame *attached = NULL;
    int descriptor = sb_frame_descriptor(second);
    CU_ASSERT_STRING_EQUAL(sb_frame_name(second), "<data frame 2>");
    ASSERT_REFUSED(sb_frame_attach("<data frame>", descriptor, &attached), "already");
    sb_frame_destroy(first);
    MUST(sb_frame_attach("<data frame>", descriptor, &attached));
    sb_frame_destroy(second);
    CU_ASSERT_EQUAL(sb_frame_rows(attached), ROWS);
    sb_frame_destroy(attached);
}

static void a_frame_is_private_and_sealed_and_a_damaged_copy_is_refused(void)
{
    sb_frame *frame = frame_of(draw_numbers(1));
    sb_frame *attached = NULL;
    struct stat facts;
    int own = sb_frame_descriptor(frame);
    CU_ASSERT(fstat(own, &facts) == 0 && (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0);
    CU_ASSERT(pwrite(own, "x", 1, 0) < 0);

    char *bytes = NEW(char, facts.st_size);
    int copy = memfd_create("copy", MFD_ALLOW_SEALING);
    CU_ASSERT_EQUAL(pread(own, bytes, (size_t)facts.st_size, 0), facts.st_size);
    bytes[facts.st_size / 2] ^= 1;
    CU_ASSERT_EQUAL(write(copy, bytes, (size_t)facts.st_size), facts.st_size);
    ASSERT_REFUSED(sb_frame_attach("<copied frame>", copy, &attached), "is not a frame's");
    fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW);
    ASSERT_REFUSED(sb_frame_attach("<copied frame>", copy, &attached), "is damaged");
    ASSERT_REFUSED(sb_frame_attach("rows.csv", own, &attached), "not a frame's name");
    CU_ASSERT_PTR_NULL(attached);
    close(copy);
    sb_frame_destroy(frame);
}

const CU_TestInfo FRAME_TESTS[] = {
    TEST(the_cache_knows_a_frame_by_its_contents),
    TEST(faults_name_the_frame_and_its_row),
    TEST(ranks_with_different_frames_are_refused),
    TEST(every_rank_and_the_scorer_get_all_scores_in_order),
    TEST(one_rank_stops_a_prediction_and_it_leaves_nothing),
    TEST(frames_of_one_role_get_names_of_their_own),
    TEST(a_frame_is_private_and_sealed_and_a_damaged_copy_is_refused),
    CU_TEST_INFO_NULL,
};
