/* Builds the dense model from its three parts, and runs it on a team of threads. */
#include "nn/model.h"

#include <assert.h>

#include "job/optimizer.h"
#include "nn/ops/loss.h"

/* OpenBLAS repacks a layer's weights for every block. With this many samples that costs a few
 * percent of the matrix products, and larger blocks would not stay in cache. */
enum { BLOCK_SAMPLES = 512 };

/* With fewer samples, a lane's own copy of the gradients would cost more time than the lane
 * saves. */
enum { MIN_LANE_SAMPLES = 16 };

static const interaction_type *const INTERACTIONS[] = {
    [MODEL_DLRM] = &DOT_INTERACTION,
    [MODEL_DCN] = &CROSS_INTERACTION,
};

/* The top MLP's last layer has one logit for each label, whatever width the job gives it. */
static sb_status declare_top(arena *memory, const model_config *config, model *m)
{
    int64_t widths[MAX_SIZE_ITEMS];
    size_list top = {widths, config->top.count};
    memcpy(widths, config->top.items, (size_t)top.count * sizeof *widths);
    widths[top.count - 1] = config->label_count;
    return mlp_declare(memory, &m->tensors, MLP_TOP, m->interaction.output_width, top, &m->top);
}

static sb_status declare(arena *memory, const model_request *request, model *m)
{
    size_list bottom = request->config->bottom;
    if (request->dense_inputs > 0 && bottom.count == 0) {
        return REFUSE("the dense inputs need a bottom MLP, as in bottom: [64, 16]");
    }
    if (request->dense_inputs == 0 && bottom.count > 0) {
        return REFUSE("bottom has no dense inputs to read; list them in data.dense, or remove it");
    }
    SB_TRY(table_set_require_pooled(request->tables));
    SB_TRY(optimizer_import(request->optimizer, &m->optimizer));
    int64_t bottom_width = bottom.count ? bottom.items[bottom.count - 1] : 0;
    m->type = INTERACTIONS[request->config->type];
    m->interaction = (interaction){.config = request->config,
                                   .bottom_width = bottom_width,
                                   .input_width = bottom_width + request->tables->width};
    SB_TRY(mlp_declare(memory, &m->tensors, MLP_BOTTOM, request->dense_inputs, bottom, &m->bottom));
    SB_TRY(m->type->declare(memory, &m->tensors, request->tables, &m->interaction));
    return declare_top(memory, request->config, m);
}

sb_status model_declare(arena *memory, const model_request *request, model *m)
{
    return status_at(declare(memory, request, m), "%s: model", request->config->place);
}

/* The model needs only the tables' dims. Their rows are set to 1, since a table with a vocabulary
 * has none yet. */
sb_status model_of_job(arena *memory, const sb_job *job, int64_t dense_inputs, model **m)
{
    SCOPED_ARENA(scratch);
    sb_table *shapes = NULL;
    table_set tables;
    if (!job->model.place) {
        return REFUSE("%s: has no model; add one, as in model: {type: dlrm, top: [64, 1]}",
                      job->path);
    }
    SB_TRY(job_copy_tables(&scratch, job, &shapes));
    for (int64_t t = 0; t < job->tables.count; t++) {
        shapes[t].rows = 1;
    }
    SB_TRY(status_at(table_set_init(&scratch, shapes, job->tables.count, NULL, &tables), "%s",
                     job->path));
    SB_TRY(RESERVE(memory, *m, 1));
    model_request wanted = {&job->model, &tables, dense_inputs, &job->optimizer.dense};
    return model_declare(memory, &wanted, *m);
}

/* The floats in one sample's activations and their gradients. */
static int64_t sample_floats(const model *m)
{
    const interaction *x = &m->interaction;
    int64_t floats = 2 * (x->input_width + x->output_width);
    for (const dense_tensor *t = m->tensors.first; t; t = t->next) {
        bool is_bias = t->dimensions == 1 || t->start == START_ZERO;
        floats += is_bias ? 0 : 2 * t->rows;
    }
    return floats;
}

dense_load model_load(const model *m)
{
    const interaction *x = &m->interaction;
    return (dense_load){.weights = (double)m->tensors.float_count,
                        .bytes = tensors_bytes(&m->tensors, m->optimizer.type),
                        .input_floats = 2 * (double)x->input_width,
                        .block_samples = BLOCK_SAMPLES,
                        .sample_floats = (double)sample_floats(m),
                        .sample_products =
                            (double)(x->output_width - x->bottom_width) * (double)x->dim};
}

sb_status model_allocate(arena *memory, model *m, const kernel_set *kernels, team threads,
                         uint64_t seed)
{
    m->kernels = kernels;
    m->team = threads;
    m->block_samples = BLOCK_SAMPLES;
    /* A weight's six operations take about a quarter of the time of moving one float. */
    m->sample_work = sample_floats(m) + m->tensors.float_count / 4;
    m->dropout_stream = random_stream(seed, "dropout");
    SB_TRY(RESERVE(memory, m->lanes, threads.size));
    return status_at(tensors_allocate(memory, &m->tensors, m->optimizer.type, seed), "%s: model",
                     m->interaction.config->place);
}

static sb_status reserve_lane(arena *memory, const model *m, int64_t sample_count, lane *l)
{
    l->kernels = m->kernels;
    l->caching = caching_for(sample_count * m->interaction.input_width, 1);
    l->block = (range){0, min64(sample_count, m->block_samples)};
    SB_TRY(RESERVE(memory, l->gradients, m->tensors.float_count + 1));
    SB_TRY(activation_reserve(memory, &l->mixed, l->block.end, m->interaction.output_width));
    SB_TRY(mlp_reserve(memory, &m->bottom, l));
    SB_TRY(mlp_reserve(memory, &m->top, l));
    return m->type->reserve(memory, &m->interaction, l);
}

sb_status model_reserve(arena *memory, model *m, int64_t sample_count)
{
    assert(m->kernels); /* it has been allocated */
    int64_t worthwhile =
        min64(sample_count * m->sample_work / m->team.grain, sample_count / MIN_LANE_SAMPLES);
    m->lane_count = min64(max64(worthwhile, 1), m->team.size);
    SB_TRY(activation_reserve(memory, &m->inputs, sample_count, m->interaction.input_width));
    SB_TRY(activation_reserve(memory, &m->logits, sample_count, m->interaction.config->label_count));
    for (int64_t i = 0; i < m->lane_count; i++) {
        SB_TRY(reserve_lane(memory, m, divide_up(sample_count, m->lane_count), &m->lanes[i]));
    }
    return SB_OK;
}

activation model_pooled(const model *m)
{
    const interaction *x = &m->interaction;
    return activation_columns(m->inputs, x->bottom_width, x->input_width - x->bottom_width);
}

typedef struct dense_pass {
    const model *model;
    const samples *samples;
    batch_place place;
    bool goes_back;
    dropout dropout;
} dense_pass;

static void run_block(const dense_pass *pass, const lane *l, range rows)
{
    const model *m = pass->model;
    const samples *s = pass->samples;
    activation dense = {.value = matrix_rows(s->dense, rows)};
    activation inputs = activation_rows(m->inputs, rows);
    activation bottom_output = activation_columns(inputs, 0, m->interaction.bottom_width);
    activation mixed = activation_rows(l->mixed, l->block);
    activation logits = activation_rows(m->logits, rows);

    mlp_forward(l, &m->bottom, dense.value, bottom_output.value);
    m->type->forward(l, &m->interaction, inputs.value, mixed.value);
    mlp_forward(l, &m->top, mixed.value, logits.value);
    if (!pass->goes_back) {
        return;
    }
    loss_weights weights = {s->weights ? s->weights + rows.begin : NULL,
                            m->interaction.config->label_weights, pass->place.global_count};
    l->gradients[m->tensors.float_count] +=
        (float)loss_backward(logits, matrix_rows(s->labels, rows), weights);
    mlp_backward(l, &m->top, mixed, logits);
    m->type->backward(l, &m->interaction, inputs, mixed);
    mlp_backward(l, &m->bottom, dense, bottom_output);
}

static range lane_samples(const model *m, int64_t number)
{
    return range_share(m->logits.value.rows, number, m->lane_count);
}

/* A lane with no samples still clears its gradients. */
static int64_t work_of_lane(const void *subject, int64_t item)
{
    const model *m = ((const dense_pass *)subject)->model;
    return 1 + range_size(lane_samples(m, item)) * m->sample_work;
}

static void run_lane(const void *subject, task t)
{
    const dense_pass *pass = subject;
    const model *m = pass->model;
    lane *l = &m->lanes[t.item];
    range own = lane_samples(m, t.item);
    l->team = team_member(m->team, t);
    if (pass->goes_back) {
        memset(l->gradients, 0, (size_t)(m->tensors.float_count + 1) * sizeof *l->gradients);
    }
    int64_t block_count = divide_up(range_size(own), m->block_samples);
    for (int64_t i = 0; i < block_count; i++) {
        range rows = range_share(range_size(own), i, block_count);
        l->block = (range){0, range_size(rows)};
        l->dropout = pass->dropout;
        l->dropout.first_sample += own.begin + rows.begin;
        run_block(pass, l, (range){own.begin + rows.begin, own.begin + rows.end});
    }
}

static void run_lanes(dense_pass pass)
{
    assert(pass.model->lane_count > 0); /* it has been reserved */
    team_run(pass.model->team,
             (task_list){run_lane, work_of_lane, &pass, .item_count = pass.model->lane_count});
}

void model_forward(const model *m, const samples *s)
{
    run_lanes((dense_pass){m, .samples = s});
}

static int64_t work_to_merge(const void *subject, int64_t item)
{
    (void)item;
    const model *m = subject;
    return (m->lane_count - 1) * (m->tensors.float_count + 1);
}

/* Adds the lanes' gradients in lane order, so that the sum does not depend on scheduling. */
static void merge_gradients(const void *subject, task t)
{
    const model *m = subject;
    range floats = task_range(t, m->tensors.float_count + 1);
    float *sum = m->lanes[0].gradients;
    for (const lane *l = m->lanes + 1; l < m->lanes + m->lane_count; l++) {
        for (int64_t i = floats.begin; i < floats.end; i++) {
            sum[i] += l->gradients[i];
        }
    }
}

const float *model_forward_and_back(const model *m, const samples *s, batch_place place)
{
    dropout masks = {m->interaction.config->dropout,
                     random_bits(m->dropout_stream, (uint64_t)m->steps), place.first_sample};
    run_lanes((dense_pass){m, s, .place = place, .goes_back = true, .dropout = masks});
    team_run(m->team,
             (task_list){merge_gradients, work_to_merge, m, .item_count = 1, .splits_items = true});
    return m->lanes[0].gradients;
}

void model_update(model *m, double lr_scale)
{
    optimizer_step step = optimizer_step_at(&m->optimizer, ++m->steps, lr_scale);
    tensors_update(&m->tensors, m->team, m->kernels, &step);
}
