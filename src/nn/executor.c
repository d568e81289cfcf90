/* Runs a program on each lane, and adds up their gradients. */
#include "nn/executor.h"

#include "nn/ops/inputs.h"

sb_status executor_init(arena *memory, const model *m, executor_options options, executor *e)
{
    options.block_rows = options.block_rows ? options.block_rows : USUAL_BLOCK_ROWS;
    *e = (executor){memory, m, options, .division = division_for(model_load(m))};
    SB_TRY(RESERVE(memory, e->pass, 1));
    SB_TRY(RESERVE(memory, e->statuses, options.team.size));
    SB_TRY(RESERVE(memory, e->lanes, options.team.size));
    e->lanes[0].weight_gradients = options.gradients;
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
    const node *n = ((const executor *)subject)->pass->graph->nodes[item];
    return n->operation->pack ? 2 * n->width * n->inputs.width : 0;
}

static void pack_node(const void *subject, task t)
{
    const executor *e = subject;
    const node *n = e->pass->graph->nodes[t.item];
    program *p = &e->lanes[t.thread];
    sb_status *status = &e->statuses[t.thread];
    p->pass = e->pass;
    *status = status_first(*status, n->operation->pack(p, n));
}

sb_status executor_pack(executor *e, model *m, model_use use)
{
    assert(m == e->model);
    m->packed_for = use;
    m->packing++;
    *e->pass = pass_for(e, use);
    return run_tasks(e, (task_list){pack_node, work_to_pack, e, .item_count = m->graph.node_count});
}

/* A lane with no samples still clears its gradients. */
static int64_t work_of_lane(const void *subject, int64_t item)
{
    (void)item;
    const executor *e = subject;
    return 1 + e->division.work / e->division.lane_count;
}

static void go_back(const void *subject, task t)
{
    const executor *e = subject;
    e->statuses[t.item] =
        program_go_back(&e->lanes[t.item], team_member(e->options.team, t), e->awaited);
}

static void run_lane(const void *subject, task t)
{
    const executor *e = subject;
    program *p = &e->lanes[t.item];
    sb_status status = program_plan(p, e->pass, e->division.lane_samples[t.item]);
    e->statuses[t.item] = status ? status : program_run(p, team_member(e->options.team, t));
    if (!e->statuses[t.item] && program_goes_back(p)) {
        go_back(e, t);
    }
}

static sb_status run_lanes(executor *e, const samples *s, const feature_rows *features)
{
    pass *shared = e->pass;
    assert(e->model->packing > 0 && e->model->packed_for == shared->use);
    shared->samples = s;
    shared->features = features;
    SB_TRY(divide_batch(e->memory, e->options.team, shared, &e->division));
    SB_TRY(matrix_reserve(e->memory, &e->logits, s->count, e->model->config->label_count));
    for (int64_t i = 1; shared->use == FOR_GRADIENTS && i < e->division.lane_count; i++) {
        SB_TRY(RESERVE(e->memory, e->lanes[i].weight_gradients,
                       shared->graph->tensors.float_count + 1));
    }
    shared->logits = e->logits;
    return run_tasks(e,
                     (task_list){run_lane, work_of_lane, e, .item_count = e->division.lane_count});
}

sb_status executor_forward(executor *e, const samples *s, const feature_rows *features)
{
    *e->pass = pass_for(e, FOR_SCORES);
    return run_lanes(e, s, features);
}

static int64_t work_to_merge(const void *subject, int64_t item)
{
    (void)item;
    const executor *e = subject;
    return (e->division.lane_count - 1) * range_size(e->awaited);
}

/* Adds the lanes' gradients in lane order, so that the sum does not depend on scheduling. */
static void merge_gradients(const void *subject, task t)
{
    const executor *e = subject;
    range floats = task_range(t, range_size(e->awaited));
    float *sum = e->lanes[0].weight_gradients + e->awaited.begin;
    for (const program *p = e->lanes + 1; p < e->lanes + e->division.lane_count; p++) {
        const float *terms = p->weight_gradients + e->awaited.begin;
        for (int64_t i = floats.begin; i < floats.end; i++) {
            sum[i] += terms[i];
        }
    }
}

static int64_t work_to_collect(const void *subject, int64_t item)
{
    const executor *e = subject;
    const feature_rows *f = &e->pass->features[item];
    bool has_work = e->pass->keeps_samples_apart || (f->inverse && e->division.lane_count > 1);
    return has_work ? 1 + max64(e->pass->samples->count, f->vectors.value.rows) *
                              f->vectors.value.columns
                    : 0;
}

static void collect_feature(const void *subject, task t)
{
    const executor *e = subject;
    feature_collect_gradient(e->lanes, e->division.lane_count, t.item,
                             (float)e->options.clip_pooled);
}

/* Adds up what the lanes have just completed. The features' gradients are the last to be so. */
static void merge_lanes(const executor *e)
{
    team_run(e->options.team,
             (task_list){merge_gradients, work_to_merge, e, .item_count = 1, .splits_items = true});
    if (e->awaited.begin == 0) {
        team_run(e->options.team, (task_list){collect_feature, work_to_collect, e,
                                              .item_count = e->pass->graph->feature_count});
    }
}

sb_status executor_forward_and_back(executor *e, const samples *s, const feature_rows *features,
                                    batch_place place, int64_t first)
{
    assert(e->options.gradients);
    *e->pass = pass_for(e, FOR_GRADIENTS);
    e->pass->place = place;
    e->pass->dropout_stream = random_bits(e->model->dropout_stream, (uint64_t)e->model->steps);
    e->awaited = (range){first, e->model->graph.tensors.float_count + 1};
    SB_TRY(run_lanes(e, s, features));
    merge_lanes(e);
    return SB_OK;
}

sb_status executor_finish_back(executor *e)
{
    if (e->awaited.begin == 0) {
        return SB_OK;
    }
    e->awaited = (range){0, e->awaited.begin};
    SB_TRY(
        run_tasks(e, (task_list){go_back, work_of_lane, e, .item_count = e->division.lane_count}));
    merge_lanes(e);
    return SB_OK;
}
