/* What a scorer's updates cost, counted in bytes of memory, and that it keeps nothing of its files.
 * It runs on one rank, which trains the models that it then serves. */
#include <malloc.h>
#include <shardbag.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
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

int main(int argc, char **argv)
{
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
    unsigned failures = run_suites((const suite[]){{"updates", tests}, {0}}, NULL, false);
    sb_context_destroy(context);
    MPI_Finalize();
    return failures > 0;
}
