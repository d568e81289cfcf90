/* Writes a benchmark's recording: workload NAME FOLDER [OPTION=NUMBER...]. */
#include <stdio.h>

#include "base/draft.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/writer.h"
#include "batch/file.h"
#include "store/recording/recording.h"

enum { DENSE_INPUTS = 13, MAX_GROUPS = 27 };

typedef enum bag_kind {
    FIXED,       /* each sample has a bag, of just that size */
    HISTORY,     /* a session's samples share a bag, which has that size on average */
    USER,        /* a session's samples share a bag of just that size */
    SIDE_BY_SIDE /* as the history before it, id for id */
} bag_kind;

/* Features of one shape. Each has a table of its own, unless the workload says otherwise. */
typedef struct group {
    int64_t rows;
    int64_t bag_size;
    int64_t more_features; /* besides the first */
    bag_kind kind;
    const char *key; /* or NULL for f0, f1 and so on */
} group;

typedef struct writer writer;

typedef struct workload {
    const char *name;
    int64_t dim;
    int64_t samples; /* in a part */
    bool is_skewed;  /* ids follow Zipf's law, with the hot rows anywhere */
    void (*write_model)(FILE *to, const writer *w); /* and its tables */
    const char *layers;                             /* of a DLRM */
    group groups[MAX_GROUPS];                       /* up to one with no rows */
} workload;

static void write_dlrm(FILE *to, const writer *w);
static void write_ranker(FILE *to, const writer *w);
static void write_attention(FILE *to, const writer *w);

// clang-format off
#define ONE(rows) {rows, 1, 0, FIXED, NULL}
#define BAG(rows, size) {rows, size, 0, FIXED, NULL}
#define SESSION_TABLES {{500000, 40, 11, HISTORY, NULL}, {500000, 2, 7, FIXED, NULL}}

static const workload WORKLOADS[] = {
    /* The vocabularies of Criteo's Kaggle challenge. */
    {"onehot", 16, 4096, true, write_dlrm, "bottom: [512, 256, 64, 16], top: [512, 256, 1]",
     {ONE(1460), ONE(583), ONE(10131227), ONE(2202608), ONE(305), ONE(24), ONE(12517), ONE(633),
      ONE(3), ONE(93145), ONE(5683), ONE(8351593), ONE(3194), ONE(27), ONE(14992), ONE(5461306),
      ONE(10), ONE(5652), ONE(2173), ONE(4), ONE(7046547), ONE(18), ONE(15), ONE(286181), ONE(105),
      ONE(142572)}},
    /* The tables and bags of MLPerf's DLRMv2, with at most a million rows. */
    {"multihot", 128, 2048, true, write_dlrm, "bottom: [512, 256, 128], top: [512, 256, 1]",
     {BAG(1000000, 3), BAG(39060, 2), ONE(17295), BAG(7424, 2), BAG(20265, 6), ONE(3), ONE(7122),
      ONE(1543), ONE(63), BAG(1000000, 7), BAG(1000000, 3), BAG(405282, 8), ONE(10), BAG(2209, 6),
      BAG(11938, 9), BAG(155, 5), ONE(4), ONE(976), ONE(14), BAG(1000000, 12), BAG(1000000, 100),
      BAG(1000000, 27), BAG(590152, 10), BAG(12973, 3), ONE(108), ONE(36)}},
    {"session", 64, 4096, true, write_dlrm, "bottom: [128, 64], top: [256, 128, 1]", SESSION_TABLES},
    {"ranker", 64, 4096, true, write_ranker, NULL, SESSION_TABLES},
    {"attention", 32, 4096, true, write_attention, NULL,
     {{1000000, 1, 0, FIXED, "item"}, {1000, 1, 0, FIXED, "category"}, {1000000, 1, 0, USER, "user"},
      {1000000, 100, 0, HISTORY, "items"}, {1000, 100, 0, SIDE_BY_SIDE, "categories"}}},
    {"cold", 128, 2048, false, write_dlrm, "bottom: [128], top: [128, 1]", {{1000000, 20, 7, FIXED, NULL}}},
    {"single", 64, 4096, true, write_dlrm, "bottom: [64], top: [64, 1]", {BAG(8000000, 50)}},
};
// clang-format on

enum {
    STEPS,
    PARTS,
    SAMPLES,
    GRADIENTS,
    SAMPLES_TIMES,
    TABLES_TIMES,
    ROWS_OVER,
    DIM,
    SESSION,
    LENGTH,
    JAGGED,
    LONGEST,
    OPTION_COUNT
};

static const struct {
    const char *name;
    double least, otherwise; /* 0 leaves it to the workload */
    const char *meaning;
} OPTIONS[OPTION_COUNT] = {
    [STEPS] = {"steps", 1, 12, "in the recording"},
    [PARTS] = {"parts", 1, 2, "of a step; a rank needs one"},
    [SAMPLES] = {"samples", 1, 0, "in a part"},
    [GRADIENTS] = {"gradients", 0, 1, "0 leaves out the vectors' gradients, which --model ignores"},
    [SAMPLES_TIMES] = {"samples_times", 0.001, 1, "multiplies the samples"},
    [TABLES_TIMES] = {"tables_times", 1, 1, "multiplies the tables, except those of attention"},
    [ROWS_OVER] = {"rows_over", 1, 1, "divides the rows"},
    [DIM] = {"dim", 1, 0, "of every table"},
    [SESSION] = {"session", 1, 16, "samples that share a history; 1 gives plain batches"},
    [LENGTH] = {"length", 1, 0, "the mean length of a history"},
    [JAGGED] = {"jagged", 0, 1, "1 for geometric lengths of histories, 0 for equal ones"},
    [LONGEST] = {"longest", 1, 0, "the length of each part's first history"},
};

/* A workload at some scale, and the arrays of the part at hand. */
struct writer {
    arena *memory;
    workload shape;
    const double *options;
    group *features;
    const char **keys;
    int64_t feature_count;
    bool has_shared_bags;
    uint64_t draws;
    int64_t *values;
    int32_t *lengths;
    int32_t *strides;
    int32_t *inverse;
    float *floats;
};

static double draw(writer *w)
{
    return random_unit(1, w->draws++);
}

static sb_status add_feature(writer *w, group feature)
{
    int64_t f = w->feature_count++;
    SB_TRY(RESERVE(w->memory, w->features, f + 1));
    SB_TRY(RESERVE(w->memory, w->keys, f + 1));
    feature.rows = divide_up(feature.rows, (int64_t)w->options[ROWS_OVER]);
    if (feature.kind == HISTORY && w->options[LENGTH] > 0) {
        feature.bag_size = (int64_t)w->options[LENGTH];
    }
    w->has_shared_bags |= feature.kind != FIXED && w->options[SESSION] > 1;
    w->features[f] = feature;
    w->keys[f] = feature.key;
    return feature.key ? SB_OK : arena_print(w->memory, &w->keys[f], "f%" PRId64, f);
}

static sb_status list_features(writer *w)
{
    for (const group *g = w->shape.groups; g->rows; g++) {
        int64_t count = g->key ? 1 : (1 + g->more_features) * (int64_t)w->options[TABLES_TIMES];
        for (int64_t i = 0; i < count; i++) {
            SB_TRY(add_feature(w, *g));
        }
    }
    return SB_OK;
}

static void write_table(FILE *to, const writer *w, int64_t t, const char *features)
{
    fprintf(to, "  - {name: t%" PRId64 ", rows: %" PRId64 ", dim: %" PRId64 ", features: [%s]}\n",
            t, w->features[t].rows, w->shape.dim, features);
}

static void write_own_tables(FILE *to, const writer *w)
{
    for (int64_t f = 0; f < w->feature_count; f++) {
        write_table(to, w, f, w->keys[f]);
    }
}

static void write_dlrm(FILE *to, const writer *w)
{
    write_own_tables(to, w);
    fprintf(to, "model: {type: dlrm, %s}\n", w->shape.layers);
}

static void write_keys(FILE *to, const writer *w, bag_kind kind)
{
    const char *separator = "";
    for (int64_t f = 0; f < w->feature_count; f++) {
        if (w->features[f].kind == kind) {
            fprintf(to, "%s%s", separator, w->keys[f]);
            separator = ", ";
        }
    }
}

/* A tower on the histories, which a session's samples share, and one on the dense inputs. */
static void write_ranker(FILE *to, const writer *w)
{
    write_own_tables(to, w);
    fputs("model:\n"
          "  type: graph\n"
          "  blocks:\n"
          "    - {name: profile, type: mlp, widths: [512, 256], inputs: [",
          to);
    write_keys(to, w, HISTORY);
    fputs("]}\n"
          "    - {name: context, type: mlp, widths: [128, 64], inputs: [dense]}\n"
          "  heads:\n"
          "    - {widths: [256, 128], inputs: [profile, context, ",
          to);
    write_keys(to, w, FIXED);
    fputs("]}\n", to);
}

/* An item and its category attend to the user's earlier ones, which are in the same tables. */
static void write_attention(FILE *to, const writer *w)
{
    write_table(to, w, 0, "item, items");
    write_table(to, w, 1, "category, categories");
    write_table(to, w, 2, "user");
    fputs("model:\n"
          "  type: graph\n"
          "  blocks:\n"
          "    - {name: interest, type: attention, query: [item, category],\n"
          "       keys: [items, categories], widths: [64, 32]}\n"
          "  heads:\n"
          "    - {widths: [256, 128], inputs: [interest, item, category, user, dense]}\n",
          to);
}

static bool write_job(FILE *to, const void *subject)
{
    const writer *w = subject;
    fputs("tables:\n", to);
    w->shape.write_model(to, w);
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

/* `place` is the bag's among all of the part's. */
static int64_t draw_length(writer *w, int64_t f, int64_t bag, int64_t place)
{
    const group *g = &w->features[f];
    if (g->kind == SIDE_BY_SIDE) {
        return w->lengths[place - w->strides[f]];
    }
    if (g->kind == HISTORY && bag == 0 && w->options[LONGEST] > 0) {
        return (int64_t)w->options[LONGEST];
    }
    if (g->kind == HISTORY && w->options[JAGGED] > 0) {
        return 1 + (int64_t)(log1p(-draw(w)) / log1p(-1 / (double)g->bag_size));
    }
    return g->bag_size;
}

static sb_status draw_bags(writer *w, int64_t f, sb_batch_arrays *arrays)
{
    const group *g = &w->features[f];
    int64_t sharers = g->kind == FIXED ? 1 : (int64_t)w->options[SESSION];
    w->strides[f] = (int32_t)divide_up(w->shape.samples, sharers);
    for (int64_t sample = 0; sample < w->shape.samples; sample++) {
        w->inverse[f * w->shape.samples + sample] = (int32_t)(sample / sharers);
    }
    for (int64_t bag = 0; bag < w->strides[f]; bag++) {
        int64_t length = draw_length(w, f, bag, arrays->lengths.count);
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
    int64_t width = w->options[GRADIENTS] > 0 ? w->shape.dim * w->feature_count : 0;
    sb_batch batch = {.arrays = {.keys = w->keys,
                                 .key_count = w->feature_count,
                                 .lengths = {w->lengths, 0, SB_INT32}}};
    for (int64_t f = 0; f < w->feature_count; f++) {
        SB_TRY(draw_bags(w, f, &batch.arrays));
    }
    if (w->has_shared_bags) {
        batch.arrays.stride_per_key_per_rank = (sb_ints){w->strides, w->feature_count, SB_INT32};
        batch.arrays.inverse_keys = w->keys;
        batch.arrays.inverse_key_count = w->feature_count;
        batch.arrays.inverse_indices = (sb_ints){w->inverse, w->feature_count * count, SB_INT32};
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
    if (width > 0) {
        batch_extras_add(&extras, float_matrix("grad", count, width), gradient);
    }
    return batch_write(&batch, &extras, path);
}

static sb_status write_recording(writer *w, const char *folder)
{
    const char *path = NULL;
    span job;
    int64_t bags = w->feature_count * w->shape.samples;
    SB_TRY(RESERVE(w->memory, w->lengths, bags));
    SB_TRY(RESERVE(w->memory, w->inverse, bags));
    SB_TRY(RESERVE(w->memory, w->strides, w->feature_count));
    SB_TRY(
        RESERVE(w->memory, w->floats, bags * w->shape.dim + w->shape.samples * (1 + DENSE_INPUTS)));
    SB_TRY(folder_create(folder));
    int64_t parts = (int64_t)w->options[PARTS];
    for (int64_t i = 0; i < (int64_t)w->options[STEPS] * parts; i++) {
        SB_TRY(recording_part_path(w->memory, folder, i / parts, i % parts, &path));
        SB_TRY(write_part(w, path));
    }
    SB_TRY(write_to_text(w->memory, write_job, w, &job));
    SB_TRY(path_join(w->memory, folder, JOB_FILE, &path));
    return file_replace(path, &job, 1);
}

static bool read_option(const char *argument, double *options)
{
    for (int i = 0; i < OPTION_COUNT; i++) {
        size_t length = strlen(OPTIONS[i].name);
        if (strncmp(argument, OPTIONS[i].name, length) == 0 && argument[length] == '=') {
            return span_to_double(span_of(argument + length + 1), '.', &options[i]) &&
                   options[i] >= OPTIONS[i].least && options[i] <= 1e4;
        }
    }
    return false;
}

static sb_status refuse_with_usage(void)
{
    for (int i = 0; i < OPTION_COUNT; i++) {
        fprintf(stderr, "%-14s %s\n", OPTIONS[i].name, OPTIONS[i].meaning);
    }
    return REFUSE("usage: workload onehot|multihot|session|ranker|attention|cold|single FOLDER "
                  "[OPTION=NUMBER...], with the options above and numbers up to 10000");
}

static sb_status run(int argc, char **argv)
{
    SCOPED_ARENA(memory);
    double options[OPTION_COUNT];
    for (int i = 0; i < OPTION_COUNT; i++) {
        options[i] = OPTIONS[i].otherwise;
    }
    bool is_good = argc >= 3;
    for (int i = 3; is_good && i < argc; i++) {
        is_good = read_option(argv[i], options);
    }
    for (int i = 0; is_good && i < COUNT_OF(WORKLOADS); i++) {
        if (strcmp(argv[1], WORKLOADS[i].name) == 0) {
            writer w = {&memory, .shape = WORKLOADS[i], .options = options};
            double count = options[SAMPLES] > 0 ? options[SAMPLES] : (double)w.shape.samples;
            w.shape.samples = (int64_t)(count * options[SAMPLES_TIMES]);
            w.shape.dim = options[DIM] > 0 ? (int64_t)options[DIM] : w.shape.dim;
            SB_TRY(list_features(&w));
            return write_recording(&w, argv[2]);
        }
    }
    return refuse_with_usage();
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
