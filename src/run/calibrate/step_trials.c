/* Times real steps on tables and batches that differ in each thing that the cost model counts. */
#include "base/random.h"
#include "plan/search/cuts.h"
#include "run/calibrate/trials.h"
#include "step/network.h"

enum { MAX_SHAPES = 4, DENSE_INPUTS = 16 };

typedef struct batch_shape {
    int64_t sample_count;
    int64_t bag_size;
    bool is_skewed;       /* ids follow Zipf's law, with the hot rows anywhere */
    int64_t session_size; /* samples in a row that have the same bags, or 0 */
} batch_shape;

typedef struct trial {
    const char *job; /* of one table */
    int block_count;
    batch_shape shapes[MAX_SHAPES];
} trial;

#define TABLE(rows, dim, features) \
    "tables: [{name: t, rows: " #rows ", dim: " #dim ", features: [" features "]}]\n"
#define FOUR(prefix) prefix "a, " prefix "b, " prefix "c, " prefix "d, "
#define EIGHT FOUR("a") FOUR("b")
#define SIXTEEN EIGHT FOUR("c") FOUR("d")
#define THIRTY_TWO SIXTEEN FOUR("e") FOUR("f") FOUR("g") FOUR("h")

static const trial TRIALS[] = {
    {TABLE(4e6, 16, THIRTY_TWO),
     1,
     {{4096, 1, false, 0}, {512, 10, false, 0}, {4096, 1, true, 0}, {4, 1, false, 0}}},
    {TABLE(5e5, 128, SIXTEEN),
     1,
     {{2048, 1, false, 0}, {256, 16, false, 0}, {512, 16, true, 0}, {2048, 16, true, 16}}},
    {TABLE(1000, 16, THIRTY_TWO), 1, {{4096, 1, true, 0}, {256, 20, false, 0}}},
    {TABLE(20000, 64, SIXTEEN), 1, {{4096, 2, true, 0}, {4096, 8, true, 8}}},
    {TABLE(20000, 128, SIXTEEN), 2, {{2048, 2, false, 0}, {512, 16, false, 0}}},
    {TABLE(20000, 16, SIXTEEN), 8, {{4096, 1, false, 0}, {512, 20, false, 0}, {4, 1, false, 0}}},
    {TABLE(20000, 16, SIXTEEN), 128, {{64, 1, false, 0}, {1024, 1, false, 0}}},
    {TABLE(9, 16, SIXTEEN) "model: {bottom: [256, 16], top: [512, 256, 1]}",
     1,
     {{1024, 1, false, 0}, {8, 1, false, 0}}},
    {TABLE(9, 16, SIXTEEN) "model: {bottom: [256, 16], top: [512, 256, 1], precision: auto}",
     1,
     {{1024, 1, false, 0}}},
    {TABLE(9, 128, SIXTEEN) "model: {bottom: [128], top: [32, 1]}", 1, {{2048, 1, false, 0}}},
    {TABLE(9, 32,
           EIGHT) "model: {type: dcn, bottom: [32], top: [16, 1], cross_layers: 2, cross_rank: 16}",
     1,
     {{2048, 1, false, 0}}},
};

/* A network on this rank alone, and its samples. */
typedef struct bench {
    arena *memory;
    network network;
    plan_request request; /* a copy of its collection's */
    table_plan placement;
    samples samples;
    int32_t *lengths;
    int64_t *ids;
} bench;

static sb_status build_network(const calibration *cal, const trial *t, bench *b)
{
    sb_context *alone = NULL;
    sb_table *tables = NULL;
    network_request request = {.dense_inputs = DENSE_INPUTS,
                               .around.cluster = cal->cluster,
                               .around.placements = &b->placement};
    SB_TRY(context_alone(b->memory, cal->context, &alone));
    SB_TRY(job_parse(b->memory, "a trial", span_of(t->job), NULL, &request.job));
    SB_TRY(job_copy_tables(b->memory, request.job, &tables));
    SB_TRY(
        cut_table(b->memory, tables, NULL, (cut){CUT_EQUAL_ROWS, t->block_count}, &b->placement));
    for (int i = 0; i < t->block_count; i++) {
        b->placement.shards[i].rank = 0;
    }
    request.tables = tables;
    request.with_model = request.job->model.place != NULL;
    request.dedup =
        request.with_model ? SB_DEDUP_OFF : request.dedup; /* so that no work is saved */
    request.around.cluster.rank_count = request.around.cluster.node_count = 1;
    request.around.cluster.forced_levels = 0;
    SB_TRY(cluster_fill_evenly(b->memory, cluster_least_memory(&cal->cluster),
                               &request.around.cluster));
    SB_TRY(network_init(b->memory, alone, &request, &b->network));
    b->request = *collection_plan(b->network.tables)->request;
    return SB_OK;
}

static sb_status reserve_samples(bench *b, batch_shape shape)
{
    const table_set *tables = &b->request.tables;
    samples *s = &b->samples;
    int64_t bag_count = shape.sample_count * tables->name_count;
    s->count = shape.sample_count;
    SB_TRY(RESERVE(b->memory, b->lengths, bag_count));
    SB_TRY(RESERVE(b->memory, b->ids, bag_count * shape.bag_size));
    SB_TRY(matrix_reserve(b->memory, &s->labels, s->count, 1));
    SB_TRY(matrix_reserve(b->memory, &s->dense, s->count, DENSE_INPUTS));
    SB_TRY(matrix_reserve(b->memory, &s->gradient, s->count, tables->width));
    for (int64_t i = 0; i < s->count * tables->width; i++) {
        s->gradient.data[i] = i % 2 ? 1e-3F : -1e-3F;
    }
    s->batch.arrays = (sb_batch_arrays){.keys = tables->feature_names,
                                        .key_count = tables->name_count,
                                        .lengths = {b->lengths, bag_count, SB_INT32},
                                        .values = {b->ids, bag_count * shape.bag_size, SB_INT64}};
    return SB_OK;
}

/* Each round draws new ids, so that their rows are no more likely to be cached than in a real
 * step. */
static void draw_ids(bench *b, batch_shape shape, uint64_t round)
{
    uint64_t rows = (uint64_t)b->placement.shards[b->placement.block_count - 1].rows.end;
    double log_rows = log((double)rows + 1);
    for (int64_t bag = 0; bag < b->samples.batch.arrays.lengths.count; bag++) {
        uint64_t stream = random_bits(round, (uint64_t)(bag / max64(shape.session_size, 1)));
        b->lengths[bag] = (int32_t)shape.bag_size;
        for (int64_t i = 0; i < shape.bag_size; i++) {
            uint64_t kind = shape.is_skewed
                                ? (uint64_t)exp(random_unit(stream, (uint64_t)i) * log_rows)
                                : stream + (uint64_t)i;
            b->ids[bag * shape.bag_size + i] = (int64_t)(random_bits(1, kind) % rows);
        }
    }
}

/* The parts of a step that are timed. The search for equal bags is apart from the rest of the
 * home's work, or the fit could trade the rates of one for those of the other. */
typedef enum stage { SEARCHING, AT_HOME, AT_OWNER, IN_MODEL, STAGE_COUNT } stage;

typedef struct timed_stage {
    const bench *bench;
    stage stage;
    double seconds[1 + TRIAL_ROUNDS];
} timed_stage;

static load load_of(const plan_request *request, const bench *b)
{
    load l = cost_of_step(request, false);
    cost_of_table(request, 0, &b->placement, &l, &l);
    return l;
}

static double predict_stage(const plan_request *request, const void *subject)
{
    const timed_stage *timed = subject;
    plan_request unsearched = *request;
    unsearched.profile.ns[RATE_SEARCHED_BAG] = unsearched.profile.ns[RATE_SEARCHED_ID] = 0;
    load l = load_of(&unsearched, timed->bench);
    const double ns[STAGE_COUNT] = {[SEARCHING] = load_of(request, timed->bench).ns[TIME_HOME] -
                                                  l.ns[TIME_HOME],
                                    [AT_HOME] = l.ns[TIME_HOME],
                                    [AT_OWNER] = l.ns[TIME_OWNER],
                                    [IN_MODEL] = l.ns[TIME_DENSE] + l.ns[TIME_ALL_REDUCE]};
    return ns[timed->stage];
}

/* A trial with a model is for that alone. */
static bool is_observed(const bench *b, stage which)
{
    bool is_searched = b->request.statistics.features->searched > 0;
    return b->network.model ? which == IN_MODEL
                            : which != IN_MODEL && (which != SEARCHING || is_searched);
}

static sb_status time_round(bench *b, int round, timed_stage *stages)
{
    double loss = 0;
    meter *m = &b->network.context->meter;
    meter_take(m);
    SB_TRY(network_train_step(&b->network, &b->samples, SB_OK, NULL, &loss));
    const meter_totals spent = meter_take(m);
    const double *on = spent.seconds;
    stages[SEARCHING].seconds[round] = on[DOING_DEDUP];
    stages[AT_HOME].seconds[round] =
        on[DOING_VALIDATE] + on[DOING_BUCKET] + on[DOING_EXPAND] + on[DOING_REDUCE];
    stages[AT_OWNER].seconds[round] = on[DOING_POOL] + on[DOING_UPDATE];
    stages[IN_MODEL].seconds[round] = on[DOING_DENSE] + on[DOING_DENSE_SUM];
    return SB_OK;
}

static sb_status try_shape(calibration *cal, bench *b, batch_shape shape)
{
    timed_stage stages[STAGE_COUNT];
    for (stage i = 0; i < STAGE_COUNT; i++) {
        stages[i] = (timed_stage){b, .stage = i};
    }
    SB_TRY_ALL(cal->context, reserve_samples(b, shape));
    for (int round = 0; round <= TRIAL_ROUNDS; round++) {
        draw_ids(b, shape, (uint64_t)(cal->count * (1 + TRIAL_ROUNDS) + round));
        SB_TRY(comm_barrier(cal->context));
        SB_TRY_ALL(cal->context, time_round(b, round, stages));
    }
    b->request.batch_size = shape.sample_count;
    SB_TRY_ALL(cal->context, request_measure(&b->request, &b->samples.batch));
    for (timed_stage *t = stages; t < stages + STAGE_COUNT; t++) {
        if (is_observed(b, t->stage)) {
            SB_TRY(calibration_note(cal, t->seconds + 1, &b->request, predict_stage, t));
        }
    }
    return SB_OK;
}

sb_status trials_of_steps(calibration *cal)
{
    for (const trial *t = TRIALS; t < TRIALS + COUNT_OF(TRIALS); t++) {
        SCOPED_ARENA(memory);
        bench b = {.memory = &memory};
        SB_TRY_ALL(cal->context, build_network(cal, t, &b));
        for (int i = 0; i < MAX_SHAPES && t->shapes[i].sample_count; i++) {
            SB_TRY(try_shape(cal, &b, t->shapes[i]));
        }
    }
    return SB_OK;
}
