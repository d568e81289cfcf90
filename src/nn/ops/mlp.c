/* The bottom and top MLPs. */
#include "nn/ops/mlp.h"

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
        dense_tensor weight = dense_matrix(widths.items[i], fan_in, START_LINEAR);
        dense_tensor bias = dense_vector(widths.items[i], START_LINEAR);
        weight.fan_in = bias.fan_in = fan_in;
        SB_TRY(name_tensor(memory, m, i, "weight", &weight.name));
        SB_TRY(name_tensor(memory, m, i, "bias", &bias.name));
        SB_TRY(tensors_declare(memory, tensors, weight, &m->layers[i].weight));
        SB_TRY(tensors_declare(memory, tensors, bias, &m->layers[i].bias));
    }
    return SB_OK;
}

sb_status mlp_reserve(arena *memory, const mlp *m, lane *l)
{
    for (int64_t i = 0; i + 1 < m->layer_count; i++) {
        SB_TRY(activation_reserve(memory, &l->hidden[m->role][i], l->block.end,
                                  m->layers[i].weight->rows));
    }
    return SB_OK;
}

static activation hidden(const lane *l, const mlp *m, int64_t layer)
{
    return activation_rows(l->hidden[m->role][layer], l->block);
}

/* Dropout follows each ReLU of the top MLP. */
static void drop_out(const lane *l, const mlp *m, int64_t layer, sb_matrix rows)
{
    if (m->role == MLP_TOP && has_relu(m, layer)) {
        dropout_apply(l->dropout, layer, rows);
    }
}

void mlp_forward(const lane *l, const mlp *m, sb_matrix in, sb_matrix out)
{
    for (int64_t i = 0; i < m->layer_count; i++) {
        sb_matrix to = i + 1 < m->layer_count ? hidden(l, m, i).value : out;
        linear_forward(l, &m->layers[i], in, to);
        l->kernels->activate(to, m->layers[i].bias->parameters.weights.data, has_relu(m, i));
        drop_out(l, m, i, to);
        in = to;
    }
}

void mlp_backward(const lane *l, const mlp *m, activation in, activation out)
{
    for (int64_t i = m->layer_count - 1; i >= 0; i--) {
        activation from = i ? hidden(l, m, i - 1) : in;
        activation to = i + 1 < m->layer_count ? hidden(l, m, i) : out;
        drop_out(l, m, i, to.gradient);
        l->kernels->activate_backward(to, lane_gradient(l, m->layers[i].bias), has_relu(m, i));
        linear_backward(l, &m->layers[i], from, to.gradient, false);
    }
}
