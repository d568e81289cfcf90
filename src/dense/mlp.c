/* The bottom and top MLPs. */
#include "dense/mlp.h"

static bool has_relu(const mlp *m, int64_t layer)
{
    return m->role == MLP_BOTTOM || layer + 1 < m->layer_count;
}

static sb_status name_tensor(arena *memory, const mlp *m, int64_t layer, const char *kind,
                             const char **name)
{
    if (!has_relu(m, layer)) {
        return arena_print(memory, name, "over_arch.model.1.%s", kind);
    }
    return arena_print(memory, name, "%s._mlp.%" PRId64 "._linear.%s",
                       m->role == MLP_BOTTOM ? "dense_arch.model" : "over_arch.model.0", layer,
                       kind);
}

sb_status mlp_declare(arena *memory, tensor_list *tensors, mlp_role role, int64_t inputs,
                      size_list widths, mlp *m)
{
    m->role = role;
    m->layer_count = widths.count;
    for (int64_t i = 0; i < widths.count; i++) {
        int64_t fan_in = i ? widths.items[i - 1] : inputs;
        dense_tensor weight = {NULL, 2, widths.items[i], fan_in, START_LINEAR, .fan_in = fan_in};
        dense_tensor bias = {NULL, 1, widths.items[i], 1, START_LINEAR, .fan_in = fan_in};
        SB_TRY(name_tensor(memory, m, i, "weight", &weight.name));
        SB_TRY(name_tensor(memory, m, i, "bias", &bias.name));
        SB_TRY(tensors_declare(memory, tensors, weight, &m->layers[i].weight));
        SB_TRY(tensors_declare(memory, tensors, bias, &m->layers[i].bias));
    }
    return SB_OK;
}

sb_status mlp_reserve(arena *memory, mlp *m, int64_t sample_count)
{
    for (int64_t i = 0; i + 1 < m->layer_count; i++) {
        SB_TRY(activation_reserve(memory, &m->hidden[i], sample_count, m->layers[i].weight->rows));
    }
    return SB_OK;
}

void mlp_forward(const mlp *m, activation in, activation out)
{
    for (int64_t i = 0; i < m->layer_count; i++) {
        activation from = i ? m->hidden[i - 1] : in;
        activation to = i + 1 < m->layer_count ? m->hidden[i] : out;
        linear_forward(&m->layers[i], from.value, to.value, has_relu(m, i));
    }
}

static void relu_backward(activation a)
{
    for (int64_t row = 0; row < a.value.rows; row++) {
        const float *value = matrix_row(a.value, row);
        float *gradient = matrix_row(a.gradient, row);
        for (int64_t i = 0; i < a.value.columns; i++) {
            float passed = gradient[i];
            gradient[i] = value[i] > 0 ? passed : 0;
        }
    }
}

void mlp_backward(const mlp *m, activation in, activation out)
{
    for (int64_t i = m->layer_count - 1; i >= 0; i--) {
        activation from = i ? m->hidden[i - 1] : in;
        activation to = i + 1 < m->layer_count ? m->hidden[i] : out;
        if (has_relu(m, i)) {
            relu_backward(to);
        }
        linear_backward_weights(&m->layers[i], from.value, to.gradient);
        if (from.gradient.data) {
            linear_backward_input(&m->layers[i], to.gradient, from.gradient, false);
        }
    }
}
