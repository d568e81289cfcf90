/* A two-tower retrieval model with a loss of its own, in a program that has other work too.
 *
 * A user's vector is the mean of the items in their history, and an item's is a row of a second
 * table. Training pushes a clicked item's score above that of a random item. It runs on a
 * communicator without the last rank, and saves its tables. Then all ranks load them under a new
 * plan, and score held-out sessions.
 *
 *     cc two_tower.c $(pkg-config --cflags --libs shardbag) -o two_tower
 *     mpirun -n 3 ./two_tower towers.safetensors */
#include <shardbag.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 2000, GENRES = 20, DIM = 16, STEPS = 200 };

/* A rank's batch. In a session, one history goes with several clicks. */
enum { SESSIONS = 32, HISTORY = 8, CLICKS = 4, SAMPLES = SESSIONS * CLICKS };

enum { KEY_COUNT = 3, WIDTH = KEY_COUNT * DIM };
static const char *const KEYS[KEY_COUNT] = {"history", "clicked", "other"};

static void check(sb_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* A variable batch: "history" has a bag for each session, and the others one for each sample. */
typedef struct sessions {
    int32_t strides[KEY_COUNT];
    int32_t lengths[SESSIONS + 2 * SAMPLES];
    int32_t bag_of_sample[KEY_COUNT][SAMPLES];
    int32_t ids[SESSIONS * HISTORY + 2 * SAMPLES];
    sb_batch *batch;
} sessions;

/* The batch points at the arrays, so new ids need no new batch. */
static void sessions_init(sessions *s)
{
    *s = (sessions){.strides = {SESSIONS, SAMPLES, SAMPLES}};
    for (int bag = 0; bag < SESSIONS + 2 * SAMPLES; bag++) {
        s->lengths[bag] = bag < SESSIONS ? HISTORY : 1;
    }
    for (int sample = 0; sample < SAMPLES; sample++) {
        s->bag_of_sample[0][sample] = sample / CLICKS;
        s->bag_of_sample[1][sample] = s->bag_of_sample[2][sample] = sample;
    }
    sb_batch_arrays arrays = {
        .struct_size = sizeof arrays,
        .keys = KEYS,
        .key_count = KEY_COUNT,
        .lengths = {s->lengths, sizeof s->lengths / sizeof(int32_t), SB_INT32},
        .values = {s->ids, sizeof s->ids / sizeof(int32_t), SB_INT32},
        .stride_per_key_per_rank = {s->strides, KEY_COUNT, SB_INT32},
        .inverse_indices = {s->bag_of_sample, sizeof s->bag_of_sample / sizeof(int32_t), SB_INT32},
    };
    check(sb_batch_create(&arrays, &s->batch));
}

static int32_t item_of_genre(int genre)
{
    return rand() % (ITEMS / GENRES) * GENRES + genre;
}

/* Each user keeps to one genre. */
static void sessions_draw(sessions *s)
{
    int32_t *history = s->ids;
    int32_t *clicked = &s->ids[(size_t)SESSIONS * HISTORY];
    int32_t *other = clicked + SAMPLES;
    for (int session = 0; session < SESSIONS; session++) {
        int genre = rand() % GENRES;
        for (int i = 0; i < HISTORY; i++) {
            *history++ = item_of_genre(genre);
        }
        for (int i = 0; i < CLICKS; i++) {
            *clicked++ = item_of_genre(genre);
            *other++ = rand() % ITEMS;
        }
    }
}

/* The pooled output, or its gradient, and its columns by feature. */
typedef struct vectors {
    float values[SAMPLES][WIDTH];
    sb_matrix whole, user, clicked, other;
} vectors;

static void vectors_init(vectors *v, const sb_collection *towers)
{
    int64_t users = sb_collection_find_table(towers, "user_tower");
    int64_t items = sb_collection_find_table(towers, "item_tower");
    v->whole = (sb_matrix){.data = v->values[0], .rows = SAMPLES, .columns = WIDTH};
    check(sb_collection_columns(towers, users, 0, v->whole, &v->user));
    check(sb_collection_columns(towers, items, 0, v->whole, &v->clicked));
    check(sb_collection_columns(towers, items, 1, v->whole, &v->other));
}

static float *row(sb_matrix m, int sample)
{
    return m.data + sample * m.stride;
}

/* How far the clicked item's score is above the other's. */
static float margin(const vectors *v, int sample)
{
    float sum = 0;
    for (int d = 0; d < DIM; d++) {
        sum += row(v->user, sample)[d] * (row(v->clicked, sample)[d] - row(v->other, sample)[d]);
    }
    return sum;
}

/* The gradient of max(0, 1 - margin), averaged over the samples of all ranks. */
static void hinge_backward(const vectors *v, int rank_count, vectors *gradient)
{
    for (int i = 0; i < SAMPLES; i++) {
        float slope = margin(v, i) < 1 ? -1.0F / (float)(SAMPLES * rank_count) : 0;
        for (int d = 0; d < DIM; d++) {
            row(gradient->user, i)[d] = slope * (row(v->clicked, i)[d] - row(v->other, i)[d]);
            row(gradient->clicked, i)[d] = slope * row(v->user, i)[d];
            row(gradient->other, i)[d] = -slope * row(v->user, i)[d];
        }
    }
}

/* The share of held-out clicks that beat their random item. Every rank draws the same ones. */
static double accuracy(sb_collection *towers, sessions *s)
{
    vectors pooled;
    vectors_init(&pooled, towers);
    srand(1);
    sessions_draw(s);
    check(sb_collection_evaluate(towers, s->batch, pooled.whole));
    int right = 0;
    for (int i = 0; i < SAMPLES; i++) {
        right += margin(&pooled, i) > 0;
    }
    return (double)right / SAMPLES;
}

static void report(const sb_context *context, const char *what, double share)
{
    if (sb_context_rank(context) == 0) {
        printf("%s on %d ranks: accuracy %.3f\n", what, sb_context_size(context), share);
    }
}

/* The planner measures the sample, to place the tables well. */
static sb_collection *create_towers(sb_context *context, const sb_batch *sample)
{
    sb_table tables[] = {
        {sizeof *tables, "user_tower", ITEMS, DIM, &KEYS[0], 1, .pooling = SB_POOLING_MEAN},
        {sizeof *tables, "item_tower", ITEMS, DIM, &KEYS[1], 2, .pooling = SB_POOLING_SUM},
    };
    sb_optimizer adagrad = {sizeof adagrad, SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.2};
    sb_collection_options options = {.struct_size = sizeof options,
                                     .tables = tables,
                                     .table_count = 2,
                                     .optimizer = &adagrad,
                                     .sample = sample,
                                     .batch_size = (int64_t)SAMPLES * sb_context_size(context)};
    sb_collection *towers;
    check(sb_collection_create(context, &options, &towers));
    return towers;
}

static void train(sb_context *context, sb_collection *towers, sessions *s)
{
    vectors pooled;
    vectors gradient;
    vectors_init(&pooled, towers);
    vectors_init(&gradient, towers);
    srand(2 + (unsigned)sb_context_rank(context));
    while (sb_collection_steps(towers) < STEPS) {
        sessions_draw(s);
        check(sb_collection_forward(towers, s->batch, pooled.whole));
        hinge_backward(&pooled, sb_context_size(context), &gradient);
        check(sb_collection_set_lr_scale(towers, 1 - (double)sb_collection_steps(towers) / STEPS));
        check(sb_collection_backward(towers, gradient.whole));
    }
}

static void train_and_save(MPI_Comm trainers, sessions *s, const char *path)
{
    sb_context *context;
    check(sb_context_create(trainers, NULL, &context));
    sessions_draw(s);
    sb_collection *towers = create_towers(context, s->batch);
    report(context, "untrained", accuracy(towers, s));
    train(context, towers, s);
    report(context, "trained", accuracy(towers, s));

    /* With the optimizer's state, a later program could go on training. */
    sb_save_options options = {sizeof options, .with_state = true};
    check(sb_collection_save(towers, path, &options));
    sb_collection_destroy(towers);
    sb_context_destroy(context);
}

/* Making the context waits for all ranks, so the file is there by then. */
static void load_and_score(MPI_Comm all, sessions *s, const char *path)
{
    sb_context *context;
    sb_collection *towers;
    check(sb_context_create(all, NULL, &context));
    check(sb_collection_load(context, path, NULL, &towers));
    report(context, "reloaded", accuracy(towers, s));
    sb_collection_destroy(towers);
    sb_context_destroy(context);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *path = argc > 1 ? argv[1] : "towers.safetensors";
    int rank;
    int rank_count;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    sessions s;
    sessions_init(&s);

    bool trains = rank_count == 1 || rank < rank_count - 1;
    MPI_Comm trainers;
    MPI_Comm_split(MPI_COMM_WORLD, trains ? 0 : MPI_UNDEFINED, rank, &trainers);
    if (trains) {
        train_and_save(trainers, &s, path);
        MPI_Comm_free(&trainers);
    }
    load_and_score(MPI_COMM_WORLD, &s, path);

    sb_batch_destroy(s.batch);
    MPI_Finalize();
    return 0;
}
