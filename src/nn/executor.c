/* Runs a program on each lane, and adds up their gradients. */
#include "nn/executor.h"

#include "nn/ops/inputs.h"

sb_status executor_init(arena *memory, const model *m, executor_options options, executor *e)
{
    options.block_rows = options.block_rows ? options.block_rows : USUAL_BLOCK_ROWS;
    *e = (executor){memory, m, options, .division = division_for(model_load(m))};
    SB_TRY(RESERVE(memory, e->statuses, options.team.size));
    SB_TRY(RESERVE(memory, e->lanes, options.team.size));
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
    return 1 + e->division.work / e->division.lane_count;
}

static void run_lane(const void *subject, task t)
{
    const running *r = subject;
    const executor *e = r->executor;
    program *p = &e->lanes[t.item];
    sb_status status = program_plan(p, r->pass, e->division.lane_samples[t.item]);
    e->statuses[t.item] = status ? status : program_run(p, team_member(e->options.team, t));
}

static sb_status run_lanes(executor *e, pass *shared, const samples *s,
                           const feature_rows *features)
{
    assert(e->model->packing > 0 && e->model->packed_for == shared->use);
    shared->samples = s;
    shared->features = features;
    SB_TRY(divide_batch(e->memory, e->options.team, shared, &e->division));
    SB_TRY(matrix_reserve(e->memory, &e->logits, s->count, e->model->config->label_count));
    for (int64_t i = 0; shared->use == FOR_GRADIENTS && i < e->division.lane_count; i++) {
        SB_TRY(RESERVE(e->memory, e->lanes[i].weight_gradients,
                       shared->graph->tensors.float_count + 1));
    }
    shared->logits = e->logits;
    return run_tasks(e, (task_list){run_lane, work_of_lane, &(running){e, shared},
                                    .item_count = e->division.lane_count});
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
    return (e->division.lane_count - 1) * (e->model->graph.tensors.float_count + 1);
}

/* Adds the lanes' gradients in lane order, so that the sum does not depend on scheduling. */
static void merge_gradients(const void *subject, task t)
{
    const executor *e = subject;
    range floats = task_range(t, e->model->graph.tensors.float_count + 1);
    float *sum = e->lanes[0].weight_gradients;
    for (const program *p = e->lanes + 1; p < e->lanes + e->division.lane_count; p++) {
        for (int64_t i = floats.begin; i < floats.end; i++) {
            sum[i] += p->weight_gradients[i];
        }
    }
}

static int64_t work_to_collect(const void *subject, int64_t item)
{
    const running *r = subject;
    const feature_rows *f = &r->pass->features[item];
    bool has_work =
        r->pass->keeps_samples_apart || (f->inverse && r->executor->division.lane_count > 1);
    return has_work ? 1 + max64(r->pass->samples->count, f->vectors.value.rows) *
                              f->vectors.value.columns
                    : 0;
}

static void collect_feature(const void *subject, task t)
{
    const executor *e = ((const running *)subject)->executor;
    feature_collect_gradient(e->lanes, e->division.lane_count, t.item,
                             (float)e->options.clip_pooled);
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
