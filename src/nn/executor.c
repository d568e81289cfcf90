/* Runs a program on each lane, and adds up their gradients. */
#include "nn/executor.h"

#include "nn/ops/inputs.h"

/* With less work than this many samples have without attention, a lane's own copy of the gradients
 * would cost more time than the lane saves. */
enum { MIN_LANE_SAMPLES = 16 };

/* Shorter blocks would slow the samples' own products more than they speed up attention. */
enum { MIN_BLOCK_SAMPLES = 32 };

/* In a usual block that is only scored. Each of its pairs keeps one float. */
enum { SCORED_PAIRS = 1 << 19 };

/* A weight's six operations take about a quarter of the time of moving one float. */
enum { WEIGHTS_PER_FLOAT = 4 };

sb_status executor_init(arena *memory, const model *m, executor_options options, executor *e)
{
    dense_load load = model_load(m);
    options.block_rows = options.block_rows ? options.block_rows : USUAL_BLOCK_ROWS;
    *e = (executor){memory, m, options,
                    .least_sample_work = (int64_t)(load.input_floats + load.sample_floats +
                                                   load.weights / WEIGHTS_PER_FLOAT)};
    SB_TRY(RESERVE(memory, e->statuses, options.team.size));
    SB_TRY(RESERVE(memory, e->lanes, options.team.size));
    SB_TRY(RESERVE(memory, e->lane_samples, options.team.size));
    for (program *p = e->lanes; p < e->lanes + options.team.size; p++) {
        for (int i = 0; i < COUNT_OF(p->workspaces); i++) {
            p->workspaces[i].kernels = m->kernels;
        }
        SB_TRY(arena_defer(memory, program_release, p));
    }
    return SB_OK;
}

static pass pass_for(const executor *e, model_use use)
{
    const model *m = e->model;
    /* A sample's gradient can be clipped only if it is computed. */
    bool clips = use == FOR_GRADIENTS && e->options.clip_pooled > 0;
    return (pass){&m->graph,
                  m->kernels,
                  m->products[use],
                  m->packing,
                  use,
                  .most_groups = e->options.finds_groups && !clips ? m->most_groups : 0,
                  .keeps_layers_whole = use == FOR_SCORES && e->options.scores_rows_alike,
                  .keeps_samples_apart = clips,
                  .most_block_rows = e->options.block_rows,
                  .most_block_samples = e->options.block_rows,
                  .most_kept_pairs = m->most_kept_pairs};
}

/* What the tasks of one pass share. */
typedef struct running {
    const executor *executor;
    const pass *pass;
} running;

/* Runs tasks that leave their faults in `statuses`, and gives the first of those. */
static sb_status run_tasks(const executor *e, task_list tasks)
{
    team_run(e->options.team, tasks);
    sb_status status = SB_OK;
    for (int i = 0; i < e->options.team.size; i++) {
        status = status_first(status, e->statuses[i]);
        e->statuses[i] = SB_OK;
    }
    return status;
}

static int64_t work_to_pack(const void *subject, int64_t item)
{
    const node *n = ((const running *)subject)->pass->graph->nodes[item];
    return n->operation->pack ? 2 * n->width * n->inputs.width : 0;
}

static void pack_node(const void *subject, task t)
{
    const running *r = subject;
    const node *n = r->pass->graph->nodes[t.item];
    program *p = &r->executor->lanes[t.thread];
    sb_status *status = &r->executor->statuses[t.thread];
    p->pass = r->pass;
    *status = status_first(*status, n->operation->pack(p, n));
}

sb_status executor_pack(executor *e, model *m, model_use use)
{
    assert(m == e->model);
    m->packed_for = use;
    m->packing++;
    pass shared = pass_for(e, use);
    return run_tasks(e, (task_list){pack_node, work_to_pack, &(running){e, &shared},
                                    .item_count = m->graph.node_count});
}

/* A lane with no samples still clears its gradients. */
static int64_t work_of_lane(const void *subject, int64_t item)
{
    (void)item;
    const executor *e = ((const running *)subject)->executor;
    return 1 + e->work / e->lane_count;
}

static void run_lane(const void *subject, task t)
{
    const running *r = subject;
    const executor *e = r->executor;
    program *p = &e->lanes[t.item];
    sb_status status = program_plan(p, r->pass, e->lane_samples[t.item]);
    e->statuses[t.item] = status ? status : program_run(p, team_member(e->options.team, t));
}

/* Adds a key's pairs to the work of their samples, and returns their count. */
static int64_t add_work_of_pairs(executor *e, const pass *shared, int64_t feature)
{
    const feature_rows *f = &shared->features[feature];
    int64_t pair_work = (int64_t)shared->graph->key_loads[feature].pair_weights / WEIGHTS_PER_FLOAT;
    int64_t count = 0;
    for (int64_t sample = 0; sample < shared->samples->count; sample++) {
        int64_t length = range_size(rows_of_bag((bag_layout){f->inverse, f->offsets}, sample));
        e->sample_works[sample] += length * pair_work;
        count += length;
    }
    e->work += count * pair_work;
    return count;
}

/* Until a usual block has half of the pairs that can be kept for the way back, or SCORED_PAIRS. */
static void shorten_blocks(pass *shared, int64_t pair_count)
{
    int64_t room = shared->use == FOR_GRADIENTS ? shared->most_kept_pairs / 2 : SCORED_PAIRS;
    int64_t fitting = pair_count > 0 ? room * shared->samples->count / pair_count : INT64_MAX;
    shared->most_block_samples =
        min64(shared->most_block_samples, max64(fitting, MIN_BLOCK_SAMPLES));
}

static sb_status estimate_work(executor *e, pass *shared)
{
    const graph *g = shared->graph;
    int64_t sample_count = shared->samples->count;
    SB_TRY(RESERVE_AMPLY(e->memory, e->sample_works, sample_count));
    for (int64_t sample = 0; sample < sample_count; sample++) {
        e->sample_works[sample] = e->least_sample_work;
    }
    e->work = sample_count * e->least_sample_work;
    for (int64_t i = 0; g->key_loads && i < g->feature_count; i++) {
        if (g->key_loads[i].pair_weights > 0) {
            shorten_blocks(shared, add_work_of_pairs(e, shared, i));
        }
    }
    return SB_OK;
}

/* The lanes get about equal work. Each has a sample, unless the batch has none. */
static void divide_samples(executor *e, int64_t sample_count)
{
    team threads = e->options.team;
    int64_t worthwhile = e->work / max64(threads.grain, MIN_LANE_SAMPLES * e->least_sample_work);
    e->lane_count = max64(min64(min64(worthwhile, sample_count), threads.size), 1);
    int64_t end = 0;
    int64_t divided = 0;
    for (int64_t lane = 0; lane < e->lane_count; lane++) {
        int64_t first = end;
        int64_t most_end = sample_count - (e->lane_count - 1 - lane);
        int64_t most_work = range_share(e->work, lane, e->lane_count).end;
        while (end < most_end && (end == first || divided + e->sample_works[end] <= most_work)) {
            divided += e->sample_works[end++];
        }
        e->lane_samples[lane] = (range){first, end};
    }
}

static sb_status run_lanes(executor *e, pass *shared, const samples *s,
                           const feature_rows *features)
{
    assert(e->model->packing > 0 && e->model->packed_for == shared->use);
    shared->samples = s;
    shared->features = features;
    SB_TRY(estimate_work(e, shared));
    divide_samples(e, s->count);
    SB_TRY(matrix_reserve(e->memory, &e->logits, s->count, e->model->config->label_count));
    for (int64_t i = 0; shared->use == FOR_GRADIENTS && i < e->lane_count; i++) {
        SB_TRY(RESERVE(e->memory, e->lanes[i].weight_gradients,
                       shared->graph->tensors.float_count + 1));
    }
    shared->logits = e->logits;
    return run_tasks(
        e, (task_list){run_lane, work_of_lane, &(running){e, shared}, .item_count = e->lane_count});
}

sb_status executor_forward(executor *e, const samples *s, const feature_rows *features)
{
    pass shared = pass_for(e, FOR_SCORES);
    return run_lanes(e, &shared, s, features);
}

static int64_t work_to_merge(const void *subject, int64_t item)
{
    (void)item;
    const executor *e = subject;
    return (e->lane_count - 1) * (e->model->graph.tensors.float_count + 1);
}

/* Adds the lanes' gradients in lane order, so that the sum does not depend on scheduling. */
static void merge_gradients(const void *subject, task t)
{
    const executor *e = subject;
    range floats = task_range(t, e->model->graph.tensors.float_count + 1);
    float *sum = e->lanes[0].weight_gradients;
    for (const program *p = e->lanes + 1; p < e->lanes + e->lane_count; p++) {
        for (int64_t i = floats.begin; i < floats.end; i++) {
            sum[i] += p->weight_gradients[i];
        }
    }
}

static int64_t work_to_collect(const void *subject, int64_t item)
{
    const running *r = subject;
    const feature_rows *f = &r->pass->features[item];
    bool has_work = r->pass->keeps_samples_apart || (f->inverse && r->executor->lane_count > 1);
    return has_work ? 1 + max64(r->pass->samples->count, f->vectors.value.rows) *
                              f->vectors.value.columns
                    : 0;
}

static void collect_feature(const void *subject, task t)
{
    const executor *e = ((const running *)subject)->executor;
    feature_collect_gradient(e->lanes, e->lane_count, t.item, (float)e->options.clip_pooled);
}

sb_status executor_forward_and_back(executor *e, const samples *s, const feature_rows *features,
                                    batch_place place, const float **gradients)
{
    pass shared = pass_for(e, FOR_GRADIENTS);
    shared.place = place;
    shared.dropout_stream = random_bits(e->model->dropout_stream, (uint64_t)e->model->steps);
    SB_TRY(run_lanes(e, &shared, s, features));
    team_run(e->options.team,
             (task_list){merge_gradients, work_to_merge, e, .item_count = 1, .splits_items = true});
    team_run(e->options.team, (task_list){collect_feature, work_to_collect, &(running){e, &shared},
                                          .item_count = shared.graph->feature_count});
    *gradients = e->lanes[0].weight_gradients;
    return SB_OK;
}
