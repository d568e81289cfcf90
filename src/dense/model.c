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
    SB_TRY(optimizer_import(request->optimizer, &m->optimizer));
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

sb_status model_declare(arena *memory, const model_request *request, model *m)
{
    return status_at(declare(memory, request, m), "%s: model", request->config->place);
}

dense_load model_load(const model *m)
{
    const interaction *x = &m->interaction;
    int64_t floats =
        2 * (x->input_width + x->output_width) + max64(x->config->cross_layers, 0) * x->input_width;
    for (const dense_tensor *t = m->tensors.first; t; t = t->next) {
        floats += t->dimensions == 2 ? 2 * t->rows : 0;
    }
    return (dense_load){.weights = (double)m->tensors.float_count,
                        .bytes = tensors_bytes(&m->tensors, m->optimizer.type),
                        .sample_floats = (double)floats,
                        .sample_products =
                            (double)(x->output_width - x->bottom_width) * (double)x->dim};
}

sb_status model_allocate(arena *memory, model *m, uint64_t seed)
{
    return status_at(tensors_allocate(memory, &m->tensors, m->optimizer.type, seed), "%s: model",
                     m->interaction.config->place);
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
