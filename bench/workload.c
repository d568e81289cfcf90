/* Writes a benchmark's recording: workload NAME FOLDER [SAMPLES_TIMES [TABLES_TIMES [ROWS_OVER]]].
 * The numbers multiply its samples and its tables, and divide its rows. */
#include <stdio.h>

#include "base/draft.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/writer.h"
#include "batch/file.h"
#include "store/recording/recording.h"

enum { STEPS = 12, PARTS = 2, DENSE_INPUTS = 13, SESSION_SAMPLES = 16, MAX_GROUPS = 27 };

/* Tables of one shape, each with a feature of its own. */
typedef struct group {
    int64_t rows;
    int64_t bag_size;
    int64_t more_tables; /* besides the first */
    bool is_history;     /* bags have that size on average, and a session's samples share one */
} group;

typedef struct workload {
    const char *name;
    int64_t dim;
    int64_t samples;          /* in a part */
    bool is_skewed;           /* ids follow Zipf's law, with the hot rows anywhere */
    const char *layers;       /* of a DLRM, or NULL for the model of write_ranker */
    group groups[MAX_GROUPS]; /* up to one with no rows */
} workload;

// clang-format off
#define ONE(rows) {rows, 1, 0, false}
#define BAG(rows, size) {rows, size, 0, false}
#define SESSION_TABLES {{500000, 40, 11, true}, {500000, 2, 7, false}}

static const workload WORKLOADS[] = {
    /* The vocabularies of Criteo's Kaggle challenge. */
    {"onehot", 16, 4096, true, "bottom: [512, 256, 64, 16], top: [512, 256, 1]",
     {ONE(1460), ONE(583), ONE(10131227), ONE(2202608), ONE(305), ONE(24), ONE(12517), ONE(633),
      ONE(3), ONE(93145), ONE(5683), ONE(8351593), ONE(3194), ONE(27), ONE(14992), ONE(5461306),
      ONE(10), ONE(5652), ONE(2173), ONE(4), ONE(7046547), ONE(18), ONE(15), ONE(286181), ONE(105),
      ONE(142572)}},
    /* The tables and bags of MLPerf's DLRMv2, with at most a million rows. */
    {"multihot", 128, 2048, true, "bottom: [512, 256, 128], top: [512, 256, 1]",
     {BAG(1000000, 3), BAG(39060, 2), ONE(17295), BAG(7424, 2), BAG(20265, 6), ONE(3), ONE(7122),
      ONE(1543), ONE(63), BAG(1000000, 7), BAG(1000000, 3), BAG(405282, 8), ONE(10), BAG(2209, 6),
      BAG(11938, 9), BAG(155, 5), ONE(4), ONE(976), ONE(14), BAG(1000000, 12), BAG(1000000, 100),
      BAG(1000000, 27), BAG(590152, 10), BAG(12973, 3), ONE(108), ONE(36)}},
    {"session", 64, 4096, true, "bottom: [128, 64], top: [256, 128, 1]", SESSION_TABLES},
    {"ranker", 64, 4096, true, NULL, SESSION_TABLES},
    {"cold", 128, 2048, false, "bottom: [128], top: [128, 1]", {{1000000, 20, 7, false}}},
    {"single", 64, 4096, true, "bottom: [64], top: [64, 1]", {BAG(8000000, 50)}},
};
// clang-format on

/* A workload at some scale, and the arrays of the part at hand. */
typedef struct writer {
    arena *memory;
    workload shape;
    group *tables;
    const char **keys;
    int64_t table_count;
    bool has_histories;
    uint64_t draws;
    int64_t *values;
    int32_t *lengths;
    int32_t *strides;
    int32_t *inverse;
    float *floats;
} writer;

static double draw(writer *w)
{
    return random_unit(1, w->draws++);
}

static sb_status list_tables(writer *w, int64_t times, int64_t rows_over)
{
    for (const group *g = w->shape.groups; g->rows; g++) {
        w->has_histories |= g->is_history;
        for (int64_t i = 0; i < (1 + g->more_tables) * times; i++, w->table_count++) {
            SB_TRY(RESERVE(w->memory, w->tables, w->table_count + 1));
            SB_TRY(RESERVE(w->memory, w->keys, w->table_count + 1));
            SB_TRY(arena_print(w->memory, &w->keys[w->table_count], "f%" PRId64, w->table_count));
            w->tables[w->table_count] = *g;
            w->tables[w->table_count].rows = divide_up(g->rows, rows_over);
        }
    }
    return SB_OK;
}

static void write_keys(FILE *to, const writer *w, bool of_histories)
{
    const char *separator = "";
    for (int64_t t = 0; t < w->table_count; t++) {
        if (w->tables[t].is_history == of_histories) {
            fprintf(to, "%s%s", separator, w->keys[t]);
            separator = ", ";
        }
    }
}

/* A tower on the histories, which a session's samples share, and one on the dense inputs. */
static void write_ranker(FILE *to, const writer *w)
{
    fputs("model:\n"
          "  type: graph\n"
          "  blocks:\n"
          "    - {name: profile, type: mlp, widths: [512, 256], inputs: [",
          to);
    write_keys(to, w, true);
    fputs("]}\n"
          "    - {name: context, type: mlp, widths: [128, 64], inputs: [dense]}\n"
          "  heads:\n"
          "    - {widths: [256, 128], inputs: [profile, context, ",
          to);
    write_keys(to, w, false);
    fputs("]}\n", to);
}

static bool write_job(FILE *to, const void *subject)
{
    const writer *w = subject;
    fputs("tables:\n", to);
    for (int64_t t = 0; t < w->table_count; t++) {
        fprintf(to,
                "  - {name: t%" PRId64 ", rows: %" PRId64 ", dim: %" PRId64 ", features: [%s]}\n",
                t, w->tables[t].rows, w->shape.dim, w->keys[t]);
    }
    if (w->shape.layers) {
        fprintf(to, "model: {type: dlrm, %s}\n", w->shape.layers);
    } else {
        write_ranker(to, w);
    }
    return fputs("optimizer: {sparse: {type: rowwise_adagrad, lr: 0.01}, dense: {type: adagrad, "
                 "lr: 0.01}}\n",
                 to) >= 0;
}

/* Multiplying by a prime above the rows permutes them. */
static int64_t draw_id(writer *w, int64_t rows)
{
    if (!w->shape.is_skewed) {
        return (int64_t)(draw(w) * (double)rows);
    }
    return ((int64_t)pow((double)rows + 1, draw(w)) - 1) * INT32_MAX % rows;
}

static sb_status weight_stream(writer *w, int64_t t, sb_batch_arrays *arrays)
{
    const group *g = &w->tables[t];
    int64_t sharers = g->is_history ? SESSION_SAMPLES : 1;
    w->strides[t] = (int32_t)divide_up(w->shape.samples, sharers);
    for (int64_t sample = 0; sample < w->shape.samples; sample++) {
        w->inverse[t * w->shape.samples + sample] = (int32_t)(sample / sharers);
    }
    for (int64_t bag = 0; bag < w->strides[t]; bag++) {
        int64_t length = g->is_history
                             ? 1 + (int64_t)(log1p(-draw(w)) / log1p(-1 / (double)g->bag_size))
                             : g->bag_size;
        SB_TRY(RESERVE(w->memory, w->values, arrays->values.count + length));
        w->lengths[arrays->lengths.count++] = (int32_t)length;
        for (int64_t i = 0; i < length; i++) {
            w->values[arrays->values.count++] = draw_id(w, g->rows);
        }
    }
    arrays->values.data = w->values;
    return SB_OK;
}

static sb_status write_part(writer *w, const char *path)
{
    int64_t count = w->shape.samples;
    int64_t width = w->shape.dim * w->table_count;
    sb_batch batch = {.arrays = {.keys = w->keys,
                                 .key_count = w->table_count,
                                 .lengths = {w->lengths, 0, SB_INT32}}};
    for (int64_t t = 0; t < w->table_count; t++) {
        SB_TRY(weight_stream(w, t, &batch.arrays));
    }
    if (w->has_histories) {
        batch.arrays.stride_per_key_per_rank = (sb_ints){w->strides, w->table_count, SB_INT32};
        batch.arrays.inverse_keys = w->keys;
        batch.arrays.inverse_key_count = w->table_count;
        batch.arrays.inverse_indices = (sb_ints){w->inverse, w->table_count * count, SB_INT32};
    }
    float *labels = w->floats;
    float *dense = labels + count;
    float *gradient = dense + count * DENSE_INPUTS;
    for (float *value = labels; value < gradient + count * width; value++) {
        double unit = draw(w);
        *value = (float)(value < dense      ? unit < 0.25
                         : value < gradient ? unit
                                            : (unit - 0.5) / (double)count);
    }
    batch_extras extras = {.count = 0};
    batch_extras_add(&extras, float_vector("labels", count), labels);
    batch_extras_add(&extras, float_matrix("dense", count, DENSE_INPUTS), dense);
    batch_extras_add(&extras, float_matrix("grad", count, width), gradient);
    return batch_write(&batch, &extras, path);
}

static sb_status write_recording(writer *w, const char *folder)
{
    const char *path = NULL;
    span job;
    int64_t bags = w->table_count * w->shape.samples;
    SB_TRY(RESERVE(w->memory, w->lengths, bags));
    SB_TRY(RESERVE(w->memory, w->inverse, bags));
    SB_TRY(RESERVE(w->memory, w->strides, w->table_count));
    SB_TRY(
        RESERVE(w->memory, w->floats, bags * w->shape.dim + w->shape.samples * (1 + DENSE_INPUTS)));
    SB_TRY(folder_create(folder));
    for (int i = 0; i < STEPS * PARTS; i++) {
        SB_TRY(recording_part_path(w->memory, folder, i / PARTS, i % PARTS, &path));
        SB_TRY(write_part(w, path));
    }
    SB_TRY(write_to_text(w->memory, write_job, w, &job));
    SB_TRY(path_join(w->memory, folder, JOB_FILE, &path));
    return file_replace(path, &job, 1);
}

static sb_status run(int argc, char **argv)
{
    SCOPED_ARENA(memory);
    double factors[] = {1, 1, 1};
    bool is_good = argc >= 3 && argc <= 3 + COUNT_OF(factors);
    for (int i = 3; is_good && i < argc; i++) {
        is_good = span_to_double(span_of(argv[i]), '.', &factors[i - 3]) &&
                  factors[i - 3] >= (i == 3 ? 0.001 : 1) && factors[i - 3] <= 1e4;
    }
    for (int i = 0; is_good && i < COUNT_OF(WORKLOADS); i++) {
        if (strcmp(argv[1], WORKLOADS[i].name) == 0) {
            writer w = {&memory, .shape = WORKLOADS[i]};
            w.shape.samples = (int64_t)((double)w.shape.samples * factors[0]);
            SB_TRY(list_tables(&w, (int64_t)factors[1], (int64_t)factors[2]));
            return write_recording(&w, argv[2]);
        }
    }
    return REFUSE("usage: workload onehot|multihot|session|ranker|cold|single FOLDER "
                  "[SAMPLES_TIMES [TABLES_TIMES [ROWS_OVER]]]");
}

int main(int argc, char **argv)
{
    sb_status status = run(argc, argv);
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
    }
    sb_status_free(status);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
