/* scorer-updates [SUITE]: tests that count allocations or need a context. "updates" has what a
 * scorer's updates cost, counted in bytes of memory, and that it keeps nothing of its files. It
 * runs on one rank, which trains the models that it then serves. "pooling" compares the scorer's
 * pooling with plain doubles, and "plans" takes the plan of a collection on any number of ranks. */
#include <malloc.h>
#include <shardbag.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bf16.h"
#include "base/file.h"
#include "batch/view.h"
#include "serve/pooling.h"
#include "support/harness.h"

enum { DAYS = 60, IDS_OF_DAY = 200, SMALL = 5000, LARGE = 20 * SMALL, ASKED = 500 };

static sb_context *context;
static int64_t allocated_bytes;

void *count_malloc(size_t bytes) __asm__("__wrap_malloc");
void *real_malloc(size_t bytes) __asm__("__real_malloc");
int count_aligned(void **start, size_t alignment, size_t bytes) __asm__("__wrap_posix_memalign");
int real_aligned(void **start, size_t alignment, size_t bytes) __asm__("__real_posix_memalign");
void *count_mmap(void *at, size_t bytes, int access, int flags, int from,
                 off_t offset) __asm__("__wrap_mmap");
void *real_mmap(void *at, size_t bytes, int access, int flags, int from,
                off_t offset) __asm__("__real_mmap");

void *count_malloc(size_t bytes)
{
    allocated_bytes += (int64_t)bytes;
    return real_malloc(bytes);
}

int count_aligned(void **start, size_t alignment, size_t bytes)
{
    allocated_bytes += (int64_t)bytes;
    return real_aligned(start, alignment, bytes);
}

void *count_mmap(void *at, size_t bytes, int access, int flags, int from, off_t offset)
{
    allocated_bytes += (int64_t)bytes;
    return real_mmap(at, bytes, access, flags, from, offset);
}

static const char *numbered(const char *name, int64_t number)
{
    const char *text = NULL;
    MUST(arena_print(&test_memory, &text, "%s-%" PRId64, name, number));
    return text;
}

/* A model with a vocabulary and a keyed table, which takes one step a day. */
typedef struct history {
    int64_t first_ids;
    int64_t period; /* the days after which their ids come again */
    const char *eviction;
    int64_t day; /* the next */
} history;

/* Half of a later day's ids are old, and half are new. */
static int64_t id_of(const history *h, int64_t row)
{
    int64_t turn = h->day % h->period * IDS_OF_DAY / 2 + row / 2;
    return h->day == 0 ? row : row % 2 ? turn % h->first_ids : h->first_ids + turn;
}

static const char *write_job(const history *h)
{
    int64_t row_count = h->day == 0 ? h->first_ids : IDS_OF_DAY;
    FILE *rows = fopen(test_path("rows.csv"), "w");
    CU_ASSERT_PTR_NOT_NULL_FATAL(rows);
    fputs("clicked,user,item\n", rows);
    for (int64_t row = 0; row < row_count; row++) {
        const int64_t id = id_of(h, row);
        fprintf(rows, "%d,id-%" PRId64 ",id-%" PRId64 "\n", row % 3 == 0, id, id);
    }
    fclose(rows);
    const char *job = NULL;
    MUST(arena_print(&test_memory, &job,
                     "data: {train: %s, label: clicked}\n"
                     "tables:\n"
                     "  - {name: user, dim: 8}\n"
                     "  - {name: item, dim: 8, ids: keyed, rows: %" PRId64 "%s}\n"
                     "model: {type: dcn, top: [4, 1]}\n"
                     "train: {batch_size: %" PRId64 "}\n",
                     test_path("rows.csv"), 4 * h->first_ids, h->eviction ? h->eviction : "",
                     row_count));
    return write_text("job.yaml", job);
}

static const char *run_of(const history *h, int64_t day)
{
    return test_path(numbered(numbered("run", h->first_ids), day));
}

static void train_a_day(history *h)
{
    sb_job *job = NULL;
    sb_train_options options = {sizeof options, run_of(h, h->day),
                                .continue_from = h->day > 0 ? run_of(h, h->day - 1) : NULL};
    sb_train_result result = {.struct_size = sizeof result};
    MUST(sb_job_load(write_job(h), NULL, &job));
    MUST(sb_train(context, job, &options, &result));
    sb_job_destroy(job);
    h->day++;
}

static const char *export_model(const history *h, const char *name, int64_t since)
{
    sb_export_options options = {sizeof options, run_of(h, h->day - 1), test_path(name),
                                 .since = since};
    sb_export_result result = {.struct_size = sizeof result};
    MUST(sb_export(context, &options, &result));
    return options.out;
}

static void destroy_scorer(void *scorer)
{
    sb_scorer_destroy(scorer);
}

static sb_scorer *serve(const history *h)
{
    sb_scorer *scorer = NULL;
    MUST(sb_scorer_open(export_model(h, "model", 0), &scorer));
    MUST(arena_defer(&test_memory, destroy_scorer, scorer));
    return scorer;
}

typedef struct cost {
    int64_t allocated;
    int64_t kept; /* on the heap */
} cost;

static cost apply_next_day(history *h, sb_scorer *scorer)
{
    train_a_day(h);
    const char *delta = export_model(h, "delta", h->day - 1);
    int64_t used_before = (int64_t)mallinfo2().uordblks;
    allocated_bytes = 0;
    MUST(sb_scorer_apply(scorer, delta));
    return (cost){allocated_bytes, (int64_t)mallinfo2().uordblks - used_before};
}

/* Of old ids, new ones and unknown ones. */
static const float *scores_of(sb_scorer *scorer)
{
    static const char *const columns[] = {"user", "item"};
    const char **cells = NEW(const char *, 2 * (int64_t)ASKED);
    for (int64_t row = 0; row < ASKED; row++) {
        cells[2 * row] = cells[2 * row + 1] = numbered("id", row * 3 * SMALL / ASKED);
    }
    sb_rows rows = {sizeof rows, columns, 2, cells, ASKED};
    float *scores = NEW(float, ASKED);
    MUST(sb_scorer_score(scorer, &rows, matrix_of(scores, ASKED, 1)));
    return scores;
}

static void assert_scores(sb_scorer *scorer, const float *expected)
{
    CU_ASSERT(all_close(scores_of(scorer), as_doubles(expected, ASKED), ASKED, 0));
}

static void a_delta_costs_no_more_on_a_larger_model(void)
{
    history models[] = {{SMALL, .period = 1}, {LARGE, .period = 1}};
    cost costs[COUNT_OF(models)];
    for (int i = 0; i < COUNT_OF(models); i++) {
        train_a_day(&models[i]);
        costs[i] = apply_next_day(&models[i], serve(&models[i]));
    }
    CU_ASSERT(costs[0].allocated > 0 && costs[1].allocated < costs[0].allocated * 11 / 10);
}

/* The overlays deepen with the logarithm of all changes, which is why the cost may double. */
static void the_sixtieth_delta_costs_about_as_much_as_the_first(void)
{
    history h = {SMALL, .period = DAYS};
    train_a_day(&h);
    sb_scorer *scorer = serve(&h);
    cost first = apply_next_day(&h, scorer);
    while (h.day <= DAYS) {
        CU_ASSERT(apply_next_day(&h, scorer).allocated < 2 * first.allocated);
    }
    assert_scores(scorer, scores_of(serve(&h)));
}

static void deltas_of_the_same_rows_do_not_add_up_in_memory(void)
{
    enum { ROUNDS = 12 };
    history h = {SMALL, .period = 1};
    train_a_day(&h);
    sb_scorer *scorer = serve(&h);
    cost first = apply_next_day(&h, scorer);
    apply_next_day(&h, scorer);
    int64_t kept = 0;
    for (int round = 0; round < ROUNDS; round++) {
        kept += apply_next_day(&h, scorer).kept;
    }
    CU_ASSERT(kept <= first.kept);
}

static void ids_that_come_and_go_score_as_in_a_whole_export(void)
{
    history h = {SMALL, .period = 4, .eviction = ", evict_after: 2"};
    train_a_day(&h);
    sb_scorer *scorer = serve(&h);
    while (h.day <= 3 * h.period) {
        apply_next_day(&h, scorer);
        assert_scores(scorer, scores_of(serve(&h)));
    }
}

/* As cp does it: the file is cut short, and then has other bytes. */
static void assert_survives_overwriting(sb_scorer *scorer, const char *name)
{
    const float *before = scores_of(scorer);
    file *overwritten = NULL;
    MUST(file_open(&test_memory, test_path(name), FILE_KEEP, &overwritten));
    int64_t bytes = overwritten->bytes;
    MUST(file_truncate(overwritten, 0));
    assert_scores(scorer, before);
    MUST(file_write(overwritten, 0, roll_floats(&(dice){0}, bytes), bytes));
    assert_scores(scorer, before);
}

static void writing_into_its_files_changes_no_score(void)
{
    history h = {SMALL, .period = 1};
    train_a_day(&h);
    sb_scorer *scorer = serve(&h);
    assert_survives_overwriting(scorer, "model");
    assert_survives_overwriting(scorer, "model.vocabularies.safetensors");
    apply_next_day(&h, scorer);
    assert_survives_overwriting(scorer, "delta");
}

static void a_steady_call_allocates_nothing(void)
{
    history h = {SMALL, .period = 1};
    train_a_day(&h);
    sb_scorer *scorer = serve(&h);
    apply_next_day(&h, scorer);
    const char *const columns[] = {"user", "item"};
    const char *const cells[] = {"id-1", "id-2", "id-1", "new", "id-1", "id-3", "id-4", "id-3"};
    float scores[4];
    for (int round = 0; round < 2; round++) {
        allocated_bytes = 0;
        for (int64_t count = 1; count <= 4; count++) {
            sb_rows rows = {sizeof rows, columns, 2, cells, count};
            MUST(sb_scorer_score(scorer, &rows, matrix_of(scores, count, 1)));
        }
        CU_ASSERT_EQUAL(allocated_bytes > 0, round == 0);
    }
}

enum { TABLE_ROWS = 30, DIM = 21, SAMPLES = 40, KINDS = 6, LONGEST = 5, KEY_OFFSET = 1000 };

/* A table of an image, and what its rows should hold. */
typedef struct made_table {
    served_table served;
    double values[TABLE_ROWS][DIM];
} made_table;

/* With `is_overlaid`, the odd rows are in an overlay, over zeros. */
static image_tensor *tensor_of(tensor_type type, int64_t columns, void *data, bool is_overlaid)
{
    image_tensor *t = NEW(image_tensor, 1);
    t->whole = (checked_tensor){{"t", type, 2, TABLE_ROWS, .columns = columns}, .data = data};
    int64_t bytes = tensor_bytes(&t->whole.shape, 1);
    MUST(is_overlaid ? overlay_derive(&test_memory, NULL, &t->patch) : SB_OK);
    for (int64_t row = 1; is_overlaid && row < TABLE_ROWS; row += 2) {
        char *values = (char *)data + row * bytes;
        MUST(overlay_put(t->patch, (uint64_t)row, (span){values, bytes}));
        memset(values, 0, (size_t)bytes);
    }
    return t;
}

/* In a keyed table, row r has the key KEY_OFFSET + r. */
static made_table *make_table(dice *d, const sb_table *table, row_type type, bool is_overlaid)
{
    made_table *t = NEW(made_table, 1);
    float *floats = roll_floats(d, (int64_t)TABLE_ROWS * DIM);
    float *scales = roll_floats(d, TABLE_ROWS);
    uint16_t *halves = NEW(uint16_t, (int64_t)TABLE_ROWS * DIM);
    int8_t *bytes = NEW(int8_t, (int64_t)TABLE_ROWS * DIM);
    uint64_t *keys = NEW(uint64_t, TABLE_ROWS);
    uint32_t *last_seen = NEW(uint32_t, TABLE_ROWS);
    for (int i = 0; i < TABLE_ROWS * DIM; i++) {
        int row = i / DIM;
        halves[i] = bf16_nearest(floats[i]);
        bytes[i] = (int8_t)(floats[i] * 127);
        double by_type[] = {floats[i], bf16_widen(halves[i]), (double)scales[row] * bytes[i]};
        t->values[row][i % DIM] = by_type[type];
        keys[row] = KEY_OFFSET + (uint64_t)row;
        last_seen[row] = 1;
    }
    const tensor_type types[] = {TENSOR_F32, TENSOR_BF16, TENSOR_I8};
    void *stored[] = {floats, halves, bytes};
    t->served =
        (served_table){table, tensor_of(types[type], DIM, stored[type], is_overlaid), type,
                       type == ROW_INT8 ? tensor_of(TENSOR_F32, 1, scales, is_overlaid) : NULL,
                       .index = {tensor_of(TENSOR_I64, 1, keys, false),
                                 .last_seen = tensor_of(TENSOR_I32, 1, last_seen, false)}};
    MUST(key_index_init(&test_memory, NULL, &t->served.index));
    return t;
}

/* Sample i has a bag of kind i % KINDS, whose length is its kind: bags repeat, and one is empty.
 * Some keys have no row. With weights, samples from KINDS on differ from the first in those alone.
 */
static sb_batch_arrays make_bags(dice *d, int64_t count, bool is_keyed, bool is_weighted)
{
    static const char *const names[] = {"f"};
    int64_t *lengths = NEW(int64_t, count);
    int64_t *ids = NEW(int64_t, count * LONGEST);
    float *weights = NEW(float, count *LONGEST);
    int64_t id_count = 0;
    for (int64_t sample = 0; sample < count; sample++) {
        lengths[sample] = (sample + 1) % KINDS;
        dice kind = {.seed = d->seed + (uint64_t)lengths[sample]};
        for (int64_t i = 0; i < lengths[sample]; i++) {
            ids[id_count] =
                is_keyed ? KEY_OFFSET + roll(&kind, TABLE_ROWS + 10) : roll(&kind, TABLE_ROWS);
            weights[id_count++] = *roll_floats(&kind, 1) * (sample < KINDS ? 1.0F : 2.0F);
        }
    }
    return (sb_batch_arrays){.keys = names,
                             .key_count = 1,
                             .lengths = {lengths, count, SB_INT64},
                             .values = {ids, id_count, SB_INT64},
                             .weights = is_weighted ? weights : NULL,
                             .weight_count = is_weighted ? id_count : 0};
}

static const double *pooled_in_doubles(const made_table *t, const sb_batch_arrays *bags)
{
    const sb_table *table = t->served.table;
    double *sums = NEW(double, bags->lengths.count *DIM);
    for (int64_t sample = 0, i = 0; sample < bags->lengths.count; sample++) {
        int64_t length = ints_at(bags->lengths, sample);
        for (int64_t end = i + length; i < end; i++) {
            int64_t row = ints_at(bags->values, i) - (table->keyed ? KEY_OFFSET : 0);
            double weight = bags->weights ? bags->weights[i] : 1;
            weight /= table->pooling == SB_POOLING_MEAN ? (double)length : 1;
            for (int column = 0; row < TABLE_ROWS && column < DIM; column++) {
                sums[sample * DIM + column] += weight * t->values[row][column];
            }
        }
    }
    return sums;
}

static const kernel_set *real_kernels;
static int64_t pooled_bags;

static void count_and_pool(sb_matrix out, const void *const *addresses, row_type type,
                           bag_list bags)
{
    pooled_bags += bags.count;
    real_kernels->pool_at(out, addresses, type, bags);
}

static void pool_samples(pooler *p, const made_table *t, const feature_view *feature, sb_matrix out)
{
    feature_rows pooled;
    MUST(bump_restart(p->output));
    served_feature served = {&t->served, t->served.table->pooling};
    MUST(pooler_pool(&test_memory, p, &served, feature, out.rows, &pooled));
    real_kernels->gather(out, pooled.vectors.value, pooled.inverse, NULL, CACHED);
}

static void assert_pools(pooler *p, const made_table *t, sb_batch_arrays bags)
{
    batch_view view = {0};
    int64_t count = bags.lengths.count;
    sb_matrix out = matrix_of(roll_floats(&(dice){0}, count * DIM), count, DIM);
    MUST(batch_inspect(&test_memory, &(sb_batch){.arrays = bags}, &view));
    pooled_bags = 0;
    pool_samples(p, t, view.features, out);
    const double *expected = pooled_in_doubles(t, &bags);
    CU_ASSERT(all_close(out.data, expected, count * DIM, 1e-4));
    CU_ASSERT_EQUAL(pooled_bags, min64(count, bags.weights ? 2 * KINDS - 1 : KINDS));

    /* A join gives a feature inverse indices of its own. Here they reverse the samples. */
    uint32_t *inverse = NEW(uint32_t, count);
    for (int64_t i = 0; i < count; i++) {
        inverse[i] = (uint32_t)(count - 1 - i);
    }
    view.features->inverse = inverse;
    pool_samples(p, t, view.features, out);
    for (int64_t i = 0; i < count; i++) {
        CU_ASSERT(all_close(matrix_row(out, inverse[i]), expected + i * DIM, DIM, 1e-4));
    }
}

/* Each id's vector is that of a bag of that id alone. */
static void assert_gives_each_id(pooler *p, const made_table *t, sb_batch_arrays bags)
{
    batch_view view = {0};
    feature_rows found;
    MUST(batch_inspect(&test_memory, &(sb_batch){.arrays = bags}, &view));
    MUST(bump_restart(p->output));
    MUST(pooler_pool(&test_memory, p, &(served_feature){&t->served, SB_POOLING_NONE}, view.features,
                     view.sample_count, &found));
    int64_t distinct = min64(view.sample_count, bags.weights ? 2 * KINDS - 1 : KINDS);
    CU_ASSERT_EQUAL(found.offsets[distinct], found.vectors.value.rows);

    int64_t *ones = NEW(int64_t, bags.values.count);
    for (int64_t i = 0; i < bags.values.count; i++) {
        ones[i] = 1;
    }
    bags.lengths = (sb_ints){ones, bags.values.count, SB_INT64};
    const double *expected = pooled_in_doubles(t, &bags);
    for (int64_t sample = 0; sample < view.sample_count; sample++) {
        const int64_t *rows = found.offsets + index_at(found.inverse, sample);
        CU_ASSERT_EQUAL(rows[1] - rows[0], feature_bag_length(view.features, sample));
        CU_ASSERT(all_close(matrix_row(found.vectors.value, rows[0]),
                            expected + view.features->offsets[sample] * (int64_t)DIM,
                            (rows[1] - rows[0]) * DIM, 1e-4));
    }
}

static void every_kind_of_table_pools_each_distinct_bag_once_and_as_in_doubles(void)
{
    const int64_t counts[] = {1, KINDS, SAMPLES};
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        kernel_set counting = *(real_kernels = kernels_at(level));
        counting.pool_at = count_and_pool;
        bump output = {0};
        pooler p = {.kernels = &counting, .output = &output};
        for (int way = 0; way < 3 * 16; way++) {
            dice d = {.seed = (uint64_t)way};
            sb_table table = {.dim = DIM,
                              .keyed = way & 1,
                              .pooling = way & 2 ? SB_POOLING_MEAN : SB_POOLING_SUM};
            const made_table *t = make_table(&d, &table, (row_type)(way / 16), way & 4);
            for (int i = 0; i < COUNT_OF(counts); i++) {
                sb_batch_arrays bags = make_bags(&d, counts[i], table.keyed, way & 8);
                assert_pools(&p, t, bags);
                assert_gives_each_id(&p, t, bags);
            }
        }
        bump_release(&output);
    }
}

/* The collection and its context are gone when this returns. */
static sb_plan *plan_of_a_collection(sb_sharding sharding, const char *plan_file)
{
    sb_context *all = NULL;
    sb_collection *tables = NULL;
    sb_plan *made = NULL;
    sb_table table = {sizeof table, "item", 1000, 32, .sharding = sharding};
    sb_collection_options options = {sizeof options, &table, 1,
                                     &(sb_optimizer){sizeof(sb_optimizer), .lr = 1},
                                     .plan = plan_file};
    MUST(sb_context_create(MPI_COMM_WORLD, NULL, &all));
    MUST(sb_collection_create(all, &options, &tables));
    MUST(sb_collection_plan(tables, &made));
    sb_collection_destroy(tables);
    sb_context_destroy(all);
    return made;
}

static json_t *shards_of(sb_plan *described)
{
    const char *text = NULL;
    json_t *root = NULL;
    MUST(sb_plan_describe(described, SB_PLAN_JSON, &text));
    MUST(json_parse(&test_memory, span_of(text), &root));
    return json_object_get(json_array_get(json_object_get(root, "tables"), 0), "shards");
}

static void a_collections_plan_outlives_it_and_places_another_alike(void)
{
    int rank_count = 0;
    const char *text = NULL;
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    sb_plan *first = plan_of_a_collection(SB_SHARDING_ROW_WISE, NULL);
    MUST(sb_plan_describe(first, SB_PLAN_TEXT, &text));
    CU_ASSERT(strstr(text, "item") && strstr(text, "row_wise"));
    CU_ASSERT_EQUAL(json_array_size(shards_of(first)), (size_t)rank_count);

    MUST(sb_plan_describe(first, SB_PLAN_JSON, &text));
    sb_plan *second = plan_of_a_collection(SB_SHARDING_TABLE_WISE, write_text("plan.json", text));
    MUST(sb_plan_describe(second, SB_PLAN_TEXT, &text));
    CU_ASSERT(strstr(text, "as the plan file says") &&
              json_equal(shards_of(first), shards_of(second)));
    sb_plan_destroy(first);
    sb_plan_destroy(second);
    ASSERT_REFUSED(sb_collection_plan(NULL, &first), "the collection is NULL");
    CU_ASSERT_PTR_NULL(first);
}

int main(int argc, char **argv)
{
    const CU_TestInfo pooling[] = {
        TEST(every_kind_of_table_pools_each_distinct_bag_once_and_as_in_doubles),
        TEST(a_steady_call_allocates_nothing),
        CU_TEST_INFO_NULL,
    };
    const CU_TestInfo plans[] = {
        TEST(a_collections_plan_outlives_it_and_places_another_alike),
        CU_TEST_INFO_NULL,
    };
    const CU_TestInfo tests[] = {
        TEST(a_delta_costs_no_more_on_a_larger_model),
        TEST(the_sixtieth_delta_costs_about_as_much_as_the_first),
        TEST(deltas_of_the_same_rows_do_not_add_up_in_memory),
        TEST(ids_that_come_and_go_score_as_in_a_whole_export),
        TEST(writing_into_its_files_changes_no_score),
        CU_TEST_INFO_NULL,
    };
    MPI_Init(&argc, &argv);
    MUST(sb_context_create(
        MPI_COMM_SELF, &(sb_context_options){sizeof(sb_context_options), .threads = 1}, &context));
    unsigned failures =
        run_suites((const suite[]){{"updates", tests}, {"pooling", pooling}, {"plans", plans}, {0}},
                   argv[1], false);
    sb_context_destroy(context);
    MPI_Finalize();
    return failures > 0;
}
