/* Puts the dense model together from its three parts. */
#include "dense/model.h"

#include "job/optimizer.h"

static const interaction_type *const INTERACTIONS[] = {
    [MODEL_DLRM] = &DOT_INTERACTION,
    [MODEL_DCN] = &CROSS_INTERACTION,
};

static sb_status declare(arena *memory, const model_request *request, model *m)
{
    size_list bottom = request->config->bottom;
    if (request->dense_inputs > 0 && bottom.count == 0) {
        return REFUSE("the dense inputs need a bottom MLP, as in bottom: [64, 16]");
    }
    if (request->dense_inputs == 0 && bottom.count > 0) {
        return REFUSE("bottom has no dense inputs to read; list them in data.dense, or remove it");
    }
    int64_t bottom_width = bottom.count ? bottom.items[bottom.count - 1] : 0;
    m->type = INTERACTIONS[request->config->type];
    m->interaction = (interaction){.config = request->config,
                                   .kernels = request->kernels,
                                   .bottom_width = bottom_width,
                                   .input_width = bottom_width + request->tables->width};
    SB_TRY(mlp_declare(memory, &m->tensors, MLP_BOTTOM, request->dense_inputs, bottom, &m->bottom));
    SB_TRY(m->type->declare(memory, &m->tensors, request->tables, &m->interaction));
    return mlp_declare(memory, &m->tensors, MLP_TOP, m->interaction.output_width,
                       request->config->top, &m->top);
}

static sb_status at_model(sb_status status, const model_request *request)
{
    return status_at(status, "%s: model", request->config->place);
}

sb_status model_check(const model_request *request)
{
    SCOPED_ARENA(scratch);
    model *trial = NULL;
    SB_TRY(RESERVE(&scratch, trial, 1));
    return at_model(declare(&scratch, request, trial), request);
}

/* An upper bound: no layer keeps more than three matrices of its output's size. */
static sb_status budget_activations(const model *m, int64_t sample_count, int64_t *budget)
{
    int64_t floats = 2 * (m->interaction.input_width + m->interaction.output_width);
    for (const dense_tensor *t = m->tensors.first; t; t = t->next) {
        floats += t->dimensions == 2 ? 3 * t->rows : 0;
    }
    double bytes = (double)floats * sizeof(float) * (double)sample_count;
    if (bytes > (double)*budget) {
        return REFUSE("%" PRId64 " samples on a rank need %s between the layers, and it has %s of "
                      "memory; lower train.batch_size",
                      sample_count, text_of_bytes(bytes).text, text_of_bytes((double)*budget).text);
    }
    *budget -= (int64_t)bytes;
    return SB_OK;
}

static sb_status build(arena *memory, const model_request *request, int64_t *budget, model *m)
{
    SB_TRY(optimizer_import(request->optimizer, &m->optimizer));
    SB_TRY(declare(memory, request, m));
    SB_TRY(budget_activations(m, request->sample_count, budget));
    SB_TRY(linear_prepare_blas());
    return tensors_allocate(memory, &m->tensors, m->optimizer.type, request->seed, budget);
}

sb_status model_init(arena *memory, const model_request *request, int64_t *budget, model *m)
{
    return at_model(build(memory, request, budget, m), request);
}

sb_status model_reserve(arena *memory, model *m, int64_t sample_count)
{
    SB_TRY(activation_reserve(memory, &m->inputs, sample_count, m->interaction.input_width));
    SB_TRY(activation_reserve(memory, &m->mixed, sample_count, m->interaction.output_width));
    SB_TRY(activation_reserve(memory, &m->logits, sample_count, 1));
    SB_TRY(mlp_reserve(memory, &m->bottom, sample_count));
    SB_TRY(mlp_reserve(memory, &m->top, sample_count));
    return m->type->reserve ? m->type->reserve(memory, &m->interaction, sample_count) : SB_OK;
}

static activation bottom_output(const model *m)
{
    return activation_columns(m->inputs, 0, m->interaction.bottom_width);
}

activation model_pooled(const model *m)
{
    const interaction *x = &m->interaction;
    return activation_columns(m->inputs, x->bottom_width, x->input_width - x->bottom_width);
}

void model_forward(const model *m, sb_matrix dense)
{
    if (m->logits.value.rows > 0) {
        mlp_forward(&m->bottom, (activation){.value = dense}, bottom_output(m));
        m->type->forward(&m->interaction, m->inputs.value, m->mixed.value);
        mlp_forward(&m->top, m->mixed, m->logits);
    }
}

void model_backward(const model *m, sb_matrix dense)
{
    memset(m->tensors.gradients, 0, (size_t)m->tensors.float_count * sizeof(float));
    if (m->logits.value.rows > 0) {
        mlp_backward(&m->top, m->mixed, m->logits);
        m->type->backward(&m->interaction, m->inputs, m->mixed);
        mlp_backward(&m->bottom, (activation){.value = dense}, bottom_output(m));
    }
}

void model_update(model *m)
{
    optimizer_step step = optimizer_step_at(&m->optimizer, ++m->steps);
    tensors_update(&m->tensors, m->interaction.kernels, &step);
}
