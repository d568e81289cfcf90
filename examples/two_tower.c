/* A two-tower retrieval model with a loss of its own, in a program that has other work too.
 *
 * A user's vector is the mean of the items in their history, and an item's is a row of a second
 * table. Each tower is a lookup of its own, with its own number of samples, and one step takes the
 * gradients of both. Training pushes a clicked item's score above that of a random item. It runs on
 * a communicator without the last rank, and saves its tables. Then all ranks load them under a new
 * plan, and score held-out sessions.
 *
 *     cc two_tower.c $(pkg-config --cflags --libs shardbag) -o two_tower
 *     mpirun -n 3 ./two_tower towers.safetensors */
#include <shardbag.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 2000, GENRES = 20, DIM = 16, STEPS = 200 };

/* A rank's batches. In a session, one history goes with several clicks. */
enum { SESSIONS = 32, HISTORY = 8, CLICKS = 4, SAMPLES = SESSIONS * CLICKS };

static const char *const USER_KEYS[] = {"history"};
static const char *const ITEM_KEYS[] = {"clicked", "other"};
enum { CLICKED, OTHER, ITEM_KEY_COUNT };

static void check(sb_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

typedef struct sessions {
    int32_t histories[SESSIONS][HISTORY];
    int32_t history_lengths[SESSIONS];
    sb_batch *users; /* a sample for each session */

    int32_t item_ids[ITEM_KEY_COUNT][SAMPLES];
    int32_t item_lengths[ITEM_KEY_COUNT * SAMPLES];
    sb_batch *items; /* a sample for each click */
} sessions;

/* Every bag has `length` ids. The batch points at the arrays, so new ids need no new batch. */
static sb_batch *batch_of(const char *const *keys, int64_t key_count, int32_t *lengths,
                          int64_t bag_count, int32_t length, const void *ids)
{
    for (int64_t bag = 0; bag < bag_count; bag++) {
        lengths[bag] = length;
    }
    sb_batch_arrays arrays = {.struct_size = sizeof arrays,
                              .keys = keys,
                              .key_count = key_count,
                              .lengths = {lengths, bag_count, SB_INT32},
                              .values = {ids, bag_count * length, SB_INT32}};
    sb_batch *batch;
    check(sb_batch_create(&arrays, &batch));
    return batch;
}

static void sessions_init(sessions *s)
{
    s->users = batch_of(USER_KEYS, 1, s->history_lengths, SESSIONS, HISTORY, s->histories);
    s->items = batch_of(ITEM_KEYS, ITEM_KEY_COUNT, s->item_lengths,
                        (int64_t)ITEM_KEY_COUNT * SAMPLES, 1, s->item_ids);
}

static int32_t item_of_genre(int genre)
{
    return rand() % (ITEMS / GENRES) * GENRES + genre;
}

/* Each user keeps to one genre. */
static void sessions_draw(sessions *s)
{
    for (int session = 0; session < SESSIONS; session++) {
        int genre = rand() % GENRES;
        for (int i = 0; i < HISTORY; i++) {
            s->histories[session][i] = item_of_genre(genre);
        }
        for (int i = session * CLICKS; i < (session + 1) * CLICKS; i++) {
            s->item_ids[CLICKED][i] = item_of_genre(genre);
            s->item_ids[OTHER][i] = rand() % ITEMS;
        }
    }
}

/* The outputs of the two lookups, or their gradients. */
typedef struct vectors {
    float users[SESSIONS][DIM];
    float items[SAMPLES][ITEM_KEY_COUNT][DIM];
} vectors;

static sb_matrix user_matrix(vectors *v)
{
    return (sb_matrix){(float *)v->users, SESSIONS, .columns = DIM};
}

static sb_matrix item_matrix(vectors *v)
{
    return (sb_matrix){(float *)v->items, SAMPLES, .columns = (int64_t)ITEM_KEY_COUNT * DIM};
}

typedef struct tower_lookups {
    sb_lookup *users;
    sb_lookup *items;
} tower_lookups;

/* A lookup takes the features that its batch has. The items' ids travel while the users' are
 * pooled.
 */
static tower_lookups look_up(sb_collection *towers, const sessions *s, bool trains, vectors *pooled)
{
    sb_lookup_options options = {sizeof options, .no_gradient = !trains};
    tower_lookups l;
    check(sb_lookup_begin_with(towers, s->users, &options, &l.users));
    check(sb_lookup_begin_with(towers, s->items, &options, &l.items));
    check(sb_lookup_wait(l.users, user_matrix(pooled)));
    check(sb_lookup_wait(l.items, item_matrix(pooled)));
    return l;
}

/* How far the clicked item's score is above the other's. */
static float margin(const vectors *v, int sample)
{
    float sum = 0;
    for (int d = 0; d < DIM; d++) {
        sum += v->users[sample / CLICKS][d] *
               (v->items[sample][CLICKED][d] - v->items[sample][OTHER][d]);
    }
    return sum;
}

/* The gradient of max(0, 1 - margin), averaged over the samples of all ranks. */
static vectors hinge_backward(const vectors *v, int rank_count)
{
    vectors gradient = {0};
    for (int i = 0; i < SAMPLES; i++) {
        float slope = margin(v, i) < 1 ? -1.0F / (float)(SAMPLES * rank_count) : 0;
        for (int d = 0; d < DIM; d++) {
            gradient.users[i / CLICKS][d] +=
                slope * (v->items[i][CLICKED][d] - v->items[i][OTHER][d]);
            gradient.items[i][CLICKED][d] = slope * v->users[i / CLICKS][d];
            gradient.items[i][OTHER][d] = -slope * v->users[i / CLICKS][d];
        }
    }
    return gradient;
}

/* The share of held-out clicks that beat their random item. Every rank draws the same ones. */
static double accuracy(sb_collection *towers, sessions *s)
{
    vectors pooled;
    srand(1);
    sessions_draw(s);
    tower_lookups l = look_up(towers, s, false, &pooled);
    check(sb_lookup_discard(l.users));
    check(sb_lookup_discard(l.items));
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

/* The batch size and the bag size are hints, by which the planner places the tables. */
static sb_collection *create_towers(sb_context *context)
{
    sb_table tables[] = {
        {sizeof *tables, "user_tower", ITEMS, DIM, USER_KEYS, 1, SB_POOLING_MEAN,
         .bag_size = (double)HISTORY / CLICKS},
        {sizeof *tables, "item_tower", ITEMS, DIM, ITEM_KEYS, ITEM_KEY_COUNT,
         .pooling = SB_POOLING_SUM},
    };
    sb_optimizer adagrad = {sizeof adagrad, SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.2};
    sb_collection_options options = {.struct_size = sizeof options,
                                     .tables = tables,
                                     .table_count = 2,
                                     .optimizer = &adagrad,
                                     .batch_size = (int64_t)SAMPLES * sb_context_size(context)};
    sb_collection *towers;
    check(sb_collection_create(context, &options, &towers));
    return towers;
}

static void train(sb_context *context, sb_collection *towers, sessions *s)
{
    srand(2 + (unsigned)sb_context_rank(context));
    while (sb_collection_steps(towers) < STEPS) {
        vectors pooled;
        sessions_draw(s);
        tower_lookups l = look_up(towers, s, true, &pooled);
        vectors gradient = hinge_backward(&pooled, sb_context_size(context));
        check(sb_lookup_backward(l.users, user_matrix(&gradient)));
        check(sb_lookup_backward(l.items, item_matrix(&gradient)));
        check(sb_collection_set_lr_scale(towers, 1 - (double)sb_collection_steps(towers) / STEPS));
        check(sb_collection_step(towers));
    }
}

static void train_and_save(MPI_Comm trainers, sessions *s, const char *path)
{
    sb_context *context;
    check(sb_context_create(trainers, NULL, &context));
    sb_collection *towers = create_towers(context);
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

    sb_batch_destroy(s.users);
    sb_batch_destroy(s.items);
    MPI_Finalize();
    return 0;
}
